"""What the hard links and the answers say by themselves: groups of rows, and which of them differ.

Answers are votes. Two groups are joined if more answers between them say "same" than "different",
so a wrong answer can be outvoted, and contradictions are no error.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from linkmeans.algorithms.guided.answers import Answer
from linkmeans.data.arrays import Ints
from linkmeans.data.constraints import Constraints

HARD_VOTES = 10**6  # more than any number of answers
# A group that differs from this many classes, the likeliest, is taken for a new one. It takes more
# once there are as many classes as the user expects.
REFUSALS, REFUSALS_WHEN_FULL = 4, 10


class Groups:
    """Groups are named by one of their must-link closures. ``k`` is None if it is unknown.

    Attributes
    ----------
    of_row : each row's group.
    sizes : by group.
    votes : ``votes[a][b]`` is the number of "same" less that of "different" between two groups.
    classes : the groups that stand for a cluster, as they differ from each other; oldest first.
    class_of_row : each row's place in ``classes``, or -1.
    """

    def __init__(self, links: Constraints, answers: Sequence[Answer], k: int | None) -> None:
        self.votes: dict[int, Counter[int]] = defaultdict(Counter)
        for first, second in links.closure_links.tolist():
            self._vote(first, second, -HARD_VOTES)
        closure_of = links.closure_of.tolist()
        decided = [
            (closure_of[a], closure_of[b], same) for a, b, same in answers if same is not None
        ]
        for first, second, same in decided:
            self._vote(first, second, 1 if same else -1)

        self._parent = list(range(links.n_closures))
        self._join([(first, second) for first, second, same in decided if same])
        group_of_closure = np.array(self._parent)
        while (group_of_closure != group_of_closure[group_of_closure]).any():
            group_of_closure = group_of_closure[group_of_closure]
        self.of_row: Ints = group_of_closure[links.closure_of]
        self.sizes: Ints = np.bincount(self.of_row, minlength=links.n_closures)

        # Given links come before answers, and of those the largest closures first.
        closure_sizes = np.bincount(links.closure_of)
        given = np.union1d(np.flatnonzero(closure_sizes > 1), links.closure_links)
        by_age = given[np.argsort(-closure_sizes[given], kind="stable")].tolist()
        by_age += [closure for answer in decided for closure in answer[:2]]
        self.classes = self._classes(list(dict.fromkeys(group_of_closure[by_age].tolist())), k)
        places = np.full(links.n_closures, -1)
        places[self.classes] = np.arange(len(self.classes))
        self.class_of_row: Ints = places[self.of_row]

    def _vote(self, first: int, second: int, count: int) -> None:
        if first != second:
            self.votes[first][second] += count
            self.votes[second][first] += count

    def _find(self, closure: int) -> int:
        while self._parent[closure] != closure:
            closure = self._parent[closure]
        return closure

    def _join(self, same: list[tuple[int, int]]) -> None:
        """Groups with the fewest others to join go first, and the latest answers.

        So the leaves gather at their hubs, and all can vote before two hubs are joined.
        """
        for most_choices in (1, 2, math.inf):
            changed = True
            while changed:
                same = [pair for pair in same if self._find(pair[0]) != self._find(pair[1])]
                changed = False
                for pair in reversed(same):
                    changed |= self._try_to_join(pair, most_choices)

    def _try_to_join(self, pair: tuple[int, int], most_choices: float) -> bool:
        """The group with fewer links joins the other, unless it has too many others to join."""
        joined, kept = sorted(map(self._find, pair), key=lambda group: len(self.votes[group]))
        n_choices = sum(count > 0 for count in self.votes[joined].values())
        if self.votes[joined][kept] <= 0 or n_choices > most_choices:
            return False
        self._parent[joined] = kept
        for other, count in self.votes.pop(joined).items():
            del self.votes[other][joined]
            self._vote(kept, other, count)
        return True

    def _classes(self, by_age: list[int], k: int | None) -> list[int]:
        classes: dict[int, None] = {}
        for group in by_age:
            refusals = sum(other in classes for other, n in self.votes[group].items() if n < 0)
            is_full = k is not None and len(classes) >= k
            if refusals >= min(len(classes), REFUSALS_WHEN_FULL if is_full else REFUSALS):
                classes[group] = None
        return list(classes)

    def members(self, group: int) -> Ints:
        return np.flatnonzero(self.of_row == group)
