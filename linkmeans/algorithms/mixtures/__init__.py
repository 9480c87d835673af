"""Methods that alternate between a model and labels: EM, fuzzy c-means and MPCK-means."""
