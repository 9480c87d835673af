"""How fine a search of the boxes may be, so that a bound comes early and little work is lost."""

from linkmeans.algorithms.exact.partition.frame import Frame
from linkmeans.data.closures import Closures

# The work of one search, at some 4 ns a unit, may grow with that of the semidefinite bounds.
_WORK_PER_PAIR = 1_500  # of closures
_WORK_RANGE = 100_000_000, 3_000_000_000
_MAX_TREE_WORK = 6_000_000_000  # The checker counts up to 70 for each, so this keeps its cap.

# Margins are counted by the share of the SSE that they take off the bound.
_FIRST_MARGIN = 0.3  # unless there are ...
_FEW_AXES = 3  # ... so few axes that any margin is affordable
_LEAST_PASSES = 500  # over all closures, that any search may take
_LEAST_STEP = 3.0  # the factor by which a margin may be finer than all before
_STEEPEST_POWER = 3.0  # of 1/margin, with which the boxes multiply; else half their axes


class Reach:
    """What the searches of one tree have cost, and what the next may try."""

    def __init__(self, root: Closures, frame: Frame, rival_gap: float) -> None:
        """``rival_gap`` is what another bound can be expected to leave."""
        least, most = _WORK_RANGE
        self._max_work = min(max(_WORK_PER_PAIR * len(root) ** 2, least), most)
        self._least_work = max(_LEAST_PASSES * len(root) * frame.n_axes, least)
        self._rival_gap = rival_gap
        self._has_limits = root.sizes is not None
        self._power = min(frame.n_axes / 2, _STEEPEST_POWER)
        # The least that the next search may have.
        self.finest_margin = _FIRST_MARGIN if frame.n_axes > _FEW_AXES else 0.0
        self.last_work = 0  # of a search
        self.tree_work = 0  # of the last one at each node
        self.exceeded = False  # whether a search has proved too long

    @property
    def can_go_on(self) -> bool:
        return not self.exceeded and self.tree_work < _MAX_TREE_WORK

    def allowed_work(self, margin: float) -> int:
        """A wide margin that is dear already leaves no hope for one that beats the rival."""
        deserved = int(self._max_work * self._rival_gap / max(margin, self._rival_gap))
        return min(max(deserved, self._least_work), self._max_work)

    def record(self, margin: float, work: int, replaced_work: int) -> None:
        """Take note of a search, which replaces an earlier one of its node."""
        self.last_work = work
        self.tree_work += work - replaced_work
        if self._has_limits:
            step = max((self._max_work / work) ** (1 / self._power), _LEAST_STEP)
            self.finest_margin = min(self.finest_margin, margin / step)
        else:  # The boxes multiply so little from here that steps would not pay.
            self.finest_margin = 0.0
