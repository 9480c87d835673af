"""Ways to label rows from those that are known. Exemplar and guided clustering share them."""
