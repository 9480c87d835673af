"""What can be learned about a clustering once it is found."""
