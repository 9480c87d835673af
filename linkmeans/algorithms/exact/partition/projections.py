"""The problem on a few leading axes, whose optimum bounds that of a problem in many.

It loses what the other axes hold, but keeps the size limits, which parts cannot.
"""

from collections.abc import Iterator

from linkmeans.algorithms.exact.goal import Goal, LesserGoal
from linkmeans.algorithms.exact.partition.frame import MAX_AXES, Frame
from linkmeans.data.closures import Closures

_AXES = 3, 4, 5, 6, 8
_SLACK_PER_LOSS = 0.2  # The aim falls short by this share of the SSE that is lost anyway, ...
_LEAST_SLACK = 0.01  # ... or at least by this share of the whole.


def projections(root: Closures, unit: float, goal: Goal) -> Iterator[tuple[Frame, LesserGoal]]:
    """Frames with ever more axes, each with an aim just below the incumbent's SSE on them."""
    if min(root.means[0].shape) > MAX_AXES:
        return
    sse = root.sse(goal.labels)
    for n_axes in _AXES:
        if n_axes < root.means.shape[2]:
            frame = Frame(root, unit, max_axes=n_axes)
            kept = frame.projected(root).sse(goal.labels) / sse
            slack = max(_SLACK_PER_LOSS * (1 - kept), _LEAST_SLACK)
            yield frame, LesserGoal(goal, target=(kept - slack) * sse, tolerance=slack)
