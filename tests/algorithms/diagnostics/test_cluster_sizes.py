import numpy as np
import pytest

from linkmeans.algorithms.diagnostics.cluster_sizes import sample_rows, tiny_clusters


@pytest.mark.parametrize(
    ("counts", "last_weight", "tiny"),
    [
        ([500, 490, 10], 1, [2]),
        ([500, 490, 10], 100, []),
        ([998, 1, 1], 1, [1, 2]),
        ([12, 0, 11, 1], 1, [3]),
        ([2, 1, 1], 1, []),
        ([70, 20, 10], 1, []),
    ],
)
def test_tiny_is_far_below_average_in_rows_and_weight(clustering, counts, last_weight, tiny):
    labels = np.repeat(range(len(counts)), counts)
    weights = np.where(labels == labels[-1], last_weight, 1)
    found = tiny_clusters(*clustering(labels[:, None], labels, sample_weight=weights))
    assert np.flatnonzero(found).tolist() == tiny


def test_a_sample_misses_no_cluster(clustering):
    labels = np.repeat(range(41), [20_000, *[1] * 40])
    rows = sample_rows(clustering(labels[:, None], labels)[1], 200)
    assert len(rows) < 300
    assert set(labels[rows]) == set(labels)
