"""Lower bounds: the semidefinite one with its certificate, and those on a solver's word.

``routes`` holds the methods. ``solver_proofs`` has a back end solve one of the Pyomo models.
``limited`` combines the bounds where there are size limits or side constraints.
``proof`` leads the semidefinite bound of docs/bounds.md:

- ``relaxation`` solves it by ADMM, with the projections of ``spectral`` and ``polyhedron`` and the
  cutting planes of ``stars``;
- ``branching`` closes its gap by branch and bound, guided by ``rounding``;
- ``decomposition`` bounds a large problem by the parts that ``anticlustering`` makes;
- ``subproblems`` makes the smaller problems for both.
"""
