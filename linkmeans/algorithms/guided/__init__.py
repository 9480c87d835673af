"""The method "guided": learn from links what makes rows alike, and ask for the useful ones."""
