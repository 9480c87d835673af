"""What the models make of the rows, and how the links then correct it."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.pairwise import cosine_similarity

from linkmeans.algorithms.guided.answers import Pairs
from linkmeans.algorithms.mixtures.inference.field import MarkovField
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline

_LEAST_PROBABILITY = 0.03  # No model is trusted beyond odds of about 30 to 1.


@dataclass(frozen=True)
class HeldOut:
    """How well links were predicted by models that had not seen them."""

    n_links: int
    accuracy: float  # the share that was predicted rightly
    baseline: float  # the same, if the commoner of "same" and "different" is always predicted

    @classmethod
    def of(cls, pairs: Pairs, chances: Floats) -> "HeldOut | None":
        if len(pairs) == 0:
            return None
        accuracy, same = float(np.mean((chances > 0.5) == pairs.same)), float(pairs.same.mean())
        return cls(len(pairs), accuracy, max(same, 1 - same))


@dataclass(frozen=True)
class Beliefs:
    """A blend of models on the sample."""

    probabilities: Floats  # (n, k) from each row's columns, before its own links are heard
    model_weights: dict[str, float]
    held_out: HeldOut | None


def evidence(probabilities: Floats) -> Floats:
    """The log probabilities that are set against the links."""
    return np.log(probabilities + _LEAST_PROBABILITY)


def memberships(field: MarkovField, scores: Floats) -> Floats:
    """The probabilities of the linked rows ``field.rows``, given all rows' ``scores`` (n, k)."""
    pooled = field.sum_by_node(scores[field.rows], np.ones(len(field.rows)))
    return field.marginals(pooled).probabilities[field.node_of]


def likeliest_labels(links: Constraints, scores: Floats, deadline: Deadline | None = None) -> Ints:
    """Labels that keep the hard links, and weigh the soft ones against the ``scores`` (n, k)."""
    return MarkovField(links, scores.shape[1], deadline).decode(scores.T)


def overlaps_of(probabilities: Floats) -> Floats:
    """(k, k) the cosines between the clusters' probabilities, and 0 on the diagonal."""
    overlaps = cosine_similarity(probabilities.T)
    np.fill_diagonal(overlaps, 0)
    return overlaps


def numbered_like(probabilities: Floats, other: Floats) -> Floats:
    """The columns of ``probabilities``, in the order that agrees best with those of ``other``."""
    return probabilities[:, linear_sum_assignment(other.T @ probabilities, maximize=True)[1]]
