"""The ways in which a fit can end without returning a clustering."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

Pair = tuple[int, int]

_SHOWN = 40
_CHANGE_A_LINK = (
    "Correct or remove one of these links, or make the doubtful ones soft links by giving them a "
    "weight, so that they may be broken at a price."
)


class InfeasibleConstraintsError(ValueError):
    """The hard constraints are proved impossible.

    Parameters
    ----------
    reason : str
        Why they are.
    must_link, cannot_link : list of tuples
        The witness: a small part of the constraints, by row position, that is impossible by itself.
    enough_clusters : int, optional
        A number of clusters with which all constraints can be kept, where one was found.
    index : pandas.Index, optional
        The labels by which the message names rows, if the constraints did.
    side_constraints : list of str, optional
        The names of the side constraints and size limits that are part of the witness.
    lone_rows : list of int, optional
        Rows that are part of it without a link.
    remedy : str, optional
        The way out, if it is not to change a link.

    Examples
    --------
    >>> from linkmeans import Constraints, InfeasibleConstraintsError
    >>> try:
    ...     Constraints(9, must_link=[(0, 4), (4, 7)], cannot_link=[(0, 7)])
    ... except InfeasibleConstraintsError as clash:
    ...     clash.rows
    [0, 4, 7]
    """

    def __init__(
        self,
        reason: str,
        must_link: Iterable[Pair] = (),
        cannot_link: Iterable[Sequence[int]] = (),
        enough_clusters: int | None = None,
        index: Any = None,
        side_constraints: Iterable[str] = (),
        lone_rows: Iterable[int] = (),
        remedy: str = _CHANGE_A_LINK,
    ) -> None:
        self.reason = reason
        self.must_link = [tuple(map(int, link)) for link in must_link]
        self.cannot_link = [tuple(map(int, link)) for link in cannot_link]
        self.enough_clusters = enough_clusters
        self.index = index
        self.side_constraints = list(side_constraints)
        self.lone_rows = [int(row) for row in lone_rows]
        self.remedy = remedy
        super().__init__(self.describe(str if index is None else lambda row: str(index[row])))

    def __reduce__(self) -> tuple[Any, ...]:
        links = self.must_link, self.cannot_link, self.enough_clusters, self.index
        return type(self), (self.reason, *links, self.side_constraints, self.lone_rows, self.remedy)

    @property
    def rows(self) -> list[int]:
        """The rows that take part in the clash."""
        linked = {row for link in self.must_link + self.cannot_link for row in link}
        return sorted(linked.union(self.lone_rows))

    def describe(self, name: Callable[[int], str] = str) -> str:
        """The clash and the ways out, with each row called ``name(position)``."""
        lines = [f"The constraints cannot all be kept: {self.reason}."]
        if self.side_constraints:
            lines.append(f"  constraints: {listing(self.side_constraints, _SHOWN)}")
        if self.lone_rows:
            lines.append(f"  rows: {listing([name(row) for row in self.lone_rows], _SHOWN)}")
        for kind, links in (("must-link", self.must_link), ("cannot-link", self.cannot_link)):
            if links:
                shown = [f"({listing([name(row) for row in link], _SHOWN)})" for link in links]
                lines.append(f"  {kind} rows: {listing(shown, _SHOWN)}")
        if self.enough_clusters is not None:
            lines.append(f"{self.enough_clusters} clusters would be enough.")
        lines.append(self.remedy)
        return "\n".join(lines)


class NoClusteringFoundError(RuntimeError):
    """Time ran out before any valid clustering was found. One may still exist.

    Examples
    --------
    It is no `ValueError`, so it cannot be caught by mistake as a proof of impossibility.

    >>> from linkmeans import NoClusteringFoundError
    >>> issubclass(NoClusteringFoundError, ValueError)
    False
    """


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a run that already had a valid clustering.

    Parameters
    ----------
    result : Result
        The best clustering until then.

    Examples
    --------
    >>> from linkmeans import Interrupted, Problem, solve
    >>> def press_ctrl_c(step):
    ...     raise KeyboardInterrupt
    >>> try:
    ...     solve(Problem([[0], [1], [9]], 2), verbose=press_ctrl_c)
    ... except Interrupted as stop:
    ...     stop.result.stop_reason
    'interrupted'
    """

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.result,)


def listing(items: list[str], most: int = 8) -> str:
    """The first few ``items``, and how many more there are."""
    hidden = len(items) - most
    return ", ".join(items[:most]) + (f" and {hidden:,} more" if hidden > 0 else "")
