"""What ``choose_k`` returns: plain data that pickles."""

from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from linkmeans.data.errors import Interrupted
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result

Outcome = Literal[
    "clustered",
    "impossible",  # proved: the rows and their hard constraints allow no such number of clusters
    "not_found",  # the method found no valid clustering in its time; one may exist
    "not_tried",  # the time limit or Ctrl-C came first
]


@dataclass(frozen=True)
class KEvidence:
    """What is known of one number of clusters. A figure that was not measured is None."""

    k: int
    outcome: Outcome
    sse: float | None = None
    silhouette: float | None = None
    elbow: float | None = None  # what reaching k gains, over the most that a further cluster gains
    agreement: float | None = None  # with held-out links: 0 by chance, and 1 at best
    contradicted: bool = False  # whether the held-out links agree clearly better with another k
    note: str = ""  # in words, why this k is out of the running


@dataclass(frozen=True)
class KChoice:
    """The best number of clusters, its clustering, and the evidence.

    Attributes
    ----------
    problem : Problem
        The problem with the chosen number of clusters.
    result : Result
        Its clustering.
    evidence : list of KEvidence
        One for each k, in rising order, with the fields of `table`.
    reason : str
        Why this k was chosen, and what casts doubt on it, in a few sentences.

    Examples
    --------
    >>> from linkmeans import Problem, choose_k
    >>> choice = choose_k(Problem([[0], [1], [10], [11]], 2), [2, 3], random_state=0)
    >>> choice.k, choice.result.labels.tolist()
    (2, [0, 0, 1, 1])
    """

    problem: Problem
    result: Result
    evidence: list[KEvidence]
    reason: str

    @property
    def k(self) -> int:
        """The chosen number of clusters."""
        return self.problem.n_clusters

    def table(self) -> pd.DataFrame:
        """Give the evidence as a data frame.

        Returns
        -------
        DataFrame
            Indexed by k. ``outcome`` is "clustered", "impossible" (proved), "not_found" (in the
            time given) or "not_tried". Then come ``sse``, ``silhouette``, the sharpness of the
            ``elbow``, ``agreement`` with held-out links, whether those links ``contradicted`` this
            k, and a ``note`` in words.

        Examples
        --------
        >>> from linkmeans import Problem, choose_k
        >>> choice = choose_k(Problem([[0], [1], [10], [11]], 2), [2, 3], random_state=0)
        >>> choice.table()["sse"].to_dict()
        {2: 1.0, 3: 0.5}
        """
        return pd.DataFrame(self.evidence).set_index("k")


class ChoiceInterrupted(Interrupted):
    """Ctrl-C ended the choice of k. Its ``choice`` is the best of those tried until then."""

    def __init__(self, choice: KChoice) -> None:
        super().__init__(choice.result)
        self.choice = choice

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.choice,)
