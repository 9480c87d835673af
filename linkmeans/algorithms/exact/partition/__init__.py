"""The set-partitioning bound of docs/bounds.md, for data that spreads in few directions.

- ``frame`` sets the axes and units;
- ``gains`` has what a cluster can gain, for the kernels of ``centres`` and, in boxes, ``chords``;
- ``master`` finds the prices, by the L-BFGS of ``ascent`` on the ``lists`` of a pool of centres;
- ``state`` is what it hands on;
- ``triples`` are cuts that raise the bound, and ``separation`` finds them;
- ``boxes`` proves that no other centre gains more, and ``confirmation`` makes a leaf of that;
- ``reach`` says how fine that proof may be;
- ``regions`` is the branch on the number of centres in a box;
- ``rounding`` turns the fractional solution into centres;
- ``solver`` puts these to work at a node of the branch and bound;
- ``projections`` makes the bound fit for more directions, at a loss.
"""
