"""Marginals and likeliest labels of linked closures, given each closure's evidence."""
