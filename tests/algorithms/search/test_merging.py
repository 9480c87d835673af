import itertools

import numpy as np
from scipy.spatial.distance import cdist

from linkmeans import Problem
from linkmeans.algorithms.search.merging import merged_centres, ward
from linkmeans.data.arrays import in_order_of_appearance
from linkmeans.data.deadline import Deadline
from tests.oracles import sse_by_definition


def test_each_merger_is_the_one_that_raises_the_sse_least():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, mass = rng.normal(size=(9, 2)), rng.exponential(size=9) ** 2
        labels = np.arange(9)
        for k in range(8, 0, -1):
            pairs = itertools.combinations(np.unique(labels), 2)
            mergers = [np.where(labels == b, a, labels) for a, b in pairs]
            labels = min(mergers, key=lambda merged: sse_by_definition(merged, X, 9, mass))
            found = ward(cdist(X, X, "sqeuclidean"), mass, k)
            assert (in_order_of_appearance(found) == in_order_of_appearance(labels)).all()


def test_fresh_pieces_merge_into_the_lumps_however_small():
    rng = np.random.default_rng(0)
    lump = np.concatenate([np.arange(60) % 20, np.zeros(1000, int)])
    closures = Problem(
        rng.normal(size=(1060, 10)) + 50 * rng.normal(size=(20, 10))[lump], 20
    ).closures
    labels = cdist(closures.means[0], merged_centres(closures, rng, Deadline())).argmin(axis=1)
    assert (in_order_of_appearance(labels) == lump).all()
