"""Where each row stands with each class, by the models and by the answers together."""

from functools import cached_property

import numpy as np

from linkmeans.algorithms.classifiers.softmax import softmax
from linkmeans.algorithms.guided.beliefs import evidence
from linkmeans.algorithms.guided.groups import HARD_VOTES, REFUSALS_WHEN_FULL
from linkmeans.algorithms.guided.knowledge import Knowledge
from linkmeans.data.arrays import Bools, Floats, Ints

_NEW_CLASS = 0.3  # the odds that a row is of a class not found yet, while some may be missing
_MODEL_DOUBT = 0.06  # the probability that the models are simply wrong about a row
_AMPLE_VOTES = 3  # More make a member no surer, or the first one would always stand for its class.
_MOST_UNSURE = 2  # answers about a row, beyond those that were given


class Standing:
    """``probabilities`` are the models', for each of the sample's rows and each present class.

    They are None if the models have not seen all the classes. Distances then stand in.
    """

    def __init__(self, knowledge: Knowledge, probabilities: Floats | None) -> None:
        self.knowledge = knowledge
        self.probabilities = probabilities
        self.n_classes = len(knowledge.groups.classes)
        self.may_be_more = knowledge.k is None or self.n_classes < knowledge.k

    @cached_property
    def _votes_by_group(self) -> Floats:
        """(groups, classes), and zero for the groups that are classes."""
        groups = self.knowledge.groups
        votes = np.zeros((len(groups.sizes), self.n_classes))
        for place, group in enumerate(groups.classes):
            votes[list(groups.votes[group]), place] = list(groups.votes[group].values())
        votes[groups.classes] = 0.0
        return votes

    @cached_property
    def _refused(self) -> Bools:
        """(groups, classes). A group that all classes but one refuse passes its refusals on."""
        groups, refused = self.knowledge.groups, self._votes_by_group < 0
        if self.n_classes != self.knowledge.k:
            return refused
        placed = np.flatnonzero(refused.sum(axis=1) == self.n_classes - 1).tolist()
        while placed:
            group = placed.pop()
            place = refused[group].argmin()
            for other, count in groups.votes[group].items():
                if count >= 0 or refused[other].sum() >= self.n_classes - 1:
                    continue
                refused[other, place] = True
                if refused[other].sum() == self.n_classes - 1:
                    placed.append(other)
        return refused

    @cached_property
    def votes(self) -> Floats:
        """(n, classes) "same" less "different": a class member's own, and otherwise its group's."""
        class_of = self.knowledge.groups.class_of_row
        votes = self._votes_by_group[self.knowledge.groups.of_row]
        for first, second, same in self.knowledge.answers:
            if same is not None and class_of[first] >= 0 and class_of[second] >= 0:
                votes[first, class_of[second]] += 1 if same else -1
                votes[second, class_of[first]] += 1 if same else -1
        is_given = self.knowledge.sample.is_must_linked & (class_of >= 0)
        votes[is_given, class_of[is_given]] = HARD_VOTES
        return votes

    @cached_property
    def is_unclear(self) -> Bools:
        """The rows about which the answer would be "unsure" again."""
        knowledge = self.knowledge
        signs = np.array([1 if answer.same is None else -1 for answer in knowledge.answers])
        excess = np.bincount(knowledge.ends.ravel(), signs.repeat(2), len(knowledge.sample))
        return excess >= _MOST_UNSURE

    def prior(self, rows: Ints) -> Floats:
        """(rows, classes) before the rows' own answers."""
        if self.probabilities is None:
            classes = self.knowledge.groups.class_of_row
            return self.knowledge.sample.by_distance(classes, self.n_classes, rows)
        return self.probabilities[rows]

    def posterior(self, rows: Ints) -> Floats:
        """(rows, classes) after them. What a line lacks to 1 is for a class not found yet."""
        scores = np.log(self.prior(rows) + _MODEL_DOUBT / self.n_classes)
        scores += self.knowledge.answer_weight * self.votes[rows]
        new = np.log(_NEW_CLASS) if self.may_be_more else -np.inf
        return softmax(np.column_stack([scores, np.full(len(rows), new)]))[:, :-1]

    def open_classes(self, rows: Ints) -> Bools:
        """(rows, classes) whether the answers leave it open that the row is of the class."""
        is_open = ~self._refused[self.knowledge.groups.of_row[rows]]
        refusals = self.n_classes - is_open.sum(axis=1)
        is_placed = self.knowledge.groups.class_of_row[rows] >= 0
        if self.n_classes == self.knowledge.k:  # The last answer is implied.
            is_placed |= refusals == self.n_classes - 1
        is_open[is_placed | (refusals >= REFUSALS_WHEN_FULL) | self.is_unclear[rows]] = False
        return is_open

    def representatives(self, place: int) -> list[int]:
        """The members of a class, those first that are surest to belong to it."""
        groups = self.knowledge.groups
        members = groups.members(groups.classes[place])
        support = self.votes[members, place].clip(max=_AMPLE_VOTES) * self.knowledge.answer_weight
        sureness = support + evidence(self.prior(members))[:, place]
        sureness[self.is_unclear[members]] = -np.inf
        return members[np.argsort(-sureness, kind="stable")].tolist()
