"""One module for each kind of file. ``grid.read_grid`` chooses among them."""
