import numpy as np
import pandas as pd
import pytest

from linkmeans import Problem
from linkmeans.algorithms.diagnostics.changes import DISSOLVED, changes_since

LABELS = np.array([0, 0, 0, 1, 1, 1])
PROBLEM = Problem(pd.DataFrame({"x": range(6)}, list("abcdef")), 2)


@pytest.mark.parametrize(
    ("earlier", "compared", "moves", "renumbered"),
    [
        ([0, 0, 1, 1, 1, 1], 6, {2: 1}, False),
        ([1, 1, 1, 0, 0, 0], 6, {}, True),
        (["p", "p", "q", "r", "r", "p"], 6, {2: DISSOLVED, 5: 0}, True),
        ([0, -1, None, 1, 1, 0], 4, {5: 0}, None),
        (pd.Series([1, 1, 1, 1, 0, 0], list("fedcba")), 6, {2: 1}, False),
    ],
)
def test_only_real_moves_count(earlier, compared, moves, renumbered):
    changes = changes_since(earlier, PROBLEM, LABELS)
    assert changes.n_compared == compared
    assert dict(zip(changes.rows, changes.sources, strict=True)) == moves
    assert changes.renumbered == bool(renumbered)


def test_labels_of_other_rows_are_refused():
    with pytest.raises(ValueError, match="each of the 6 rows"):
        changes_since([0, 1], PROBLEM, LABELS)
