"""What the models make of the rows, and how the links then correct it."""

from dataclasses import dataclass

import numpy as np

from linkmeans.algorithms.mixtures.inference.field import MarkovField
from linkmeans.data.arrays import Floats

# No model is trusted beyond odds of about 30 to 1, so one answer at the default error rate wins.
_LEAST_PROBABILITY = 0.03


@dataclass(frozen=True)
class Beliefs:
    """A blend of models on the sample."""

    probabilities: Floats  # (n, k) from each row's columns, and not from its own links
    model_weights: dict[str, float]
    held_out_hits: np.ndarray  # whether each held-out link was predicted
    held_out_same: np.ndarray  # what those links say


def evidence(probabilities: Floats) -> Floats:
    """The log probabilities that are set against the links."""
    return np.log(probabilities + _LEAST_PROBABILITY)


def memberships(field: MarkovField, scores: Floats) -> Floats:
    """The probabilities of the linked rows ``field.rows``, given all rows' ``scores`` (n, k)."""
    pooled = field.sum_by_node(scores[field.rows], np.ones(len(field.rows)))
    return field.marginals(pooled).probabilities[field.node_of]
