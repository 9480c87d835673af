import numpy as np

from linkmeans import Problem
from linkmeans.algorithms.local.state import UNPLACED
from linkmeans.algorithms.search.operators import Draft, crossover, relocate
from linkmeans.algorithms.search.population import Individual


def individual(labels, centres, removal_costs=(), sites=()):
    centres = np.array(centres, float)[:, None]
    return Individual(1.0, np.array(labels), centres, np.array(removal_costs), np.array(sites))


def test_crossover_takes_one_of_each_matched_pair_and_frees_disputed_closures():
    parent = individual([0, 0, 1, 2], [0, 10, 20])
    mate = individual([1, 2, 2, 0], [21, 1, 11])  # It disagrees about closure 1 alone.
    rng = np.random.default_rng(0)
    drafts = [crossover(parent, mate, True, rng) for _ in range(60)]
    assert len({draft.centres.tobytes() for draft in drafts}) == 2**3
    for labels, centres, _ in drafts:
        from_mate = centres[:, 0] % 10 == 1
        assert (centres[:, 0] // 10).tolist() == [0, 1, 2]
        assert labels[[0, 2, 3]].tolist() == [0, 1, 2]
        assert labels[1] == (int(from_mate[0]) if from_mate[0] == from_mate[1] else UNPLACED)


def test_relocation_dissolves_the_cluster_that_is_missed_least():
    closures = Problem([[0.0], [1], [50], [90]], 3).closures
    parent = individual([0, 1, 2, 2], [0, 1, 70], removal_costs=[2, 1, 9], sites=[3])
    draft = Draft(parent.labels, parent.centres, parent.multipliers)
    labels, centres, _ = relocate(draft, parent, closures, 50, np.random.default_rng(0))
    assert labels.tolist() == [0, UNPLACED, UNPLACED, UNPLACED]
    assert centres[:, 0].tolist() == [0, closures.means[0, 3, 0], 70]
    assert parent.centres[:, 0].tolist() == [0, 1, 70]
