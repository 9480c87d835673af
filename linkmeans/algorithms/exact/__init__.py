"""Lower bounds: the semidefinite one with its certificate, and those on a solver's word."""
