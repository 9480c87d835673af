import numpy as np
import pytest

from linkmeans import Problem

X = np.array([[0.0, 0], [1, 0], [-1, 0], [0, 1]])
ONE_ROW_APART = np.insert(np.zeros((999, 1)), 501, 1.0, axis=0)  # A sample of rows misses it.


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"sample_weight": [1e300, 5e-9, 5e-9, 5e-8]}, "Rescale the weights"),
        ({"X": X * 1e-90, "sample_weight": 1e-200}, "Rescale the weights"),
        ({"sample_weight": [1, 0, 1e-101, 1]}, "row 2 .* within a factor"),
        ({"X": X * 1e-90, "sample_weight": 1e-90}, "underflow. Rescale X or sample_weight"),
        ({"X": X * 1e90, "sample_weight": 1e90}, "overflow. Rescale X or sample_weight"),
        ({"X": X * 1e70, "sample_weight": 1e99}, "overflow"),
        ({"X": X * 1e-70, "sample_weight": 1e-99}, "underflow"),
        ({"X": X * 1e-90, "sample_weight": [1] + [1e-90] * 3}, "underflow"),
        ({"X": X * 1e90, "metric": np.eye(2) * 1e200}, "overflow. Rescale X or the metric"),
        ({"X": X * 1e-90, "metric": np.eye(2) * 1e-200}, "underflow. Rescale X or the metric"),
        ({"X": X * 1e90, "metric": [np.eye(2), np.eye(2) * 1e200]}, "overflow"),
        ({"X": X * [1, 1e-200], "metric": np.diag([0, 1])}, "underflow"),
        ({"X": X * [0, 1e-200] + [1, 0]}, r"underflow. Rescale X\."),
        ({"metric": np.eye(2) * 1e308}, "overflow. Rescale the metric"),
        ({"metric": np.eye(2) * 1e-320}, "underflow. Rescale the metric"),
        ({"X": X * 1e50, "soft_must_link": [(0, 1, 1e300)]}, "soft link .* overflow"),
        ({"X": X * 1e-50, "soft_must_link": [(0, 1, 1e-300)]}, "soft link .* underflow"),
        ({"X": ONE_ROW_APART * 1e-90, "sample_weight": 1e-90}, "underflow"),
    ],
)
def test_what_floating_point_cannot_hold_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Problem(**{"X": X, "n_clusters": 2} | arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {"X": [[1e-300, 1], [0.5, 0.5], [1, 5e-324], [1, 0]]},
        {"X": X * 9e99, "sample_weight": 1000},
        {"X": X * 1e-100, "sample_weight": 0.001},
        {"X": np.ones((4, 2))},
        {"X": ONE_ROW_APART},
        {"X": X * [1e80, 1e-80], "metric": np.diag([1e-160, 1e160])},
        {"metric": np.zeros((2, 2))},
        {"sample_weight": [1e50, 0, 1e-49, 1]},
        {"sample_weight": [1, 0, 0, 0]},
        {"soft_must_link": [(0, 1, 1e-300), (1, 2, 0.5)]},
    ],
)
def test_extreme_data_that_fits_is_accepted(arguments):
    problem = Problem(**{"X": X, "n_clusters": 2} | arguments)
    assert np.isfinite(problem.sse(np.zeros(problem.n_rows, int)))
