"""Users' files: from bytes to a sheet of cells, from sheets to a problem, and back to a file."""
