"""Local search on the closures, which all k-means methods share, and COP-kmeans."""
