"""Lower bounds: those with a certificate, and those on a solver's word.

``routes`` holds the methods. ``solver_proofs`` has a back end solve one of the Pyomo models.
``limited`` combines the bounds where there are size limits or side constraints.
``proof`` chooses among the bounds of docs/bounds.md, and is their ``goal``:

- ``branching`` closes a gap by branch and bound, guided by ``rounding``, under any ``bounding``;
- ``partition`` is the set-partitioning bound;
- ``semidefinite`` is the other, whose ``relaxation`` is solved by ADMM, with the projections of
  ``spectral`` and ``polyhedron`` and the cutting planes of ``stars``;
- ``decomposition`` bounds a large problem by the parts that ``anticlustering`` makes;
- ``subproblems`` makes the smaller problems, and ``loads`` reasons on their size limits.
"""
