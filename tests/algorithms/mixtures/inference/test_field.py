"""Marginals, partition sums and best labels under links, against enumeration."""

import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from linkmeans import Constraints, InfeasibleConstraintsError
from linkmeans.algorithms.colouring.belief_propagation import BeliefPropagation
from linkmeans.algorithms.mixtures.inference import cliques
from linkmeans.algorithms.mixtures.inference.field import MarkovField
from linkmeans.data.graphs import adjacency


def valid_labels(field, table):
    return field.valid_labels(field.pool(table, np.ones(table.shape[1])))


def enumerate_field(table, must_link=(), cannot_link=(), soft_must_link=(), soft_cannot_link=()):
    """All valid labellings of the rows, and their scores."""
    k, n = table.shape
    labels = np.array(list(itertools.product(range(k), repeat=n)))
    scores = table[labels, np.arange(n)].sum(axis=1)
    for a, b in must_link:
        scores[labels[:, a] != labels[:, b]] = -np.inf
    for a, b in cannot_link:
        scores[labels[:, a] == labels[:, b]] = -np.inf
    for a, b, weight in soft_must_link:
        scores -= weight * (labels[:, a] != labels[:, b])
    for a, b, weight in soft_cannot_link:
        scores -= weight * (labels[:, a] == labels[:, b])
    return labels, scores


def random_links(rng, n, soft):
    pairs = rng.permutation(list(itertools.combinations(range(n), 2)))
    ends = np.cumsum([rng.integers(2), rng.integers(n + 5), *rng.integers(4, size=2) * soft])
    must, cannot, near, far, _ = np.split(pairs, ends)
    return {
        "must_link": must,
        "cannot_link": cannot,
        "soft_must_link": [(a, b, rng.exponential(2)) for a, b in near],
        "soft_cannot_link": [(a, b, rng.exponential(2)) for a, b in far],
    }


@pytest.mark.parametrize("spread", [1, 2000])
@pytest.mark.parametrize("soft", [False, True])
def test_marginals_and_best_labels_equal_enumeration(soft, spread):
    checked = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        n, k = rng.integers(3, 8), rng.integers(2, 5)
        table, links = rng.normal(size=(k, n)) * spread, random_links(rng, n, soft)
        labels, scores = enumerate_field(table, **links)
        if scores.max() == -np.inf:
            with pytest.raises(InfeasibleConstraintsError):
                valid_labels(MarkovField(Constraints(n, **links), k), table)
            continue
        field = MarkovField(Constraints(n, **links), k)
        found = field.marginals(field.pool(table, np.ones(n)))
        odds = np.exp(scores - logsumexp(scores))
        expected = np.einsum("y,ynk->nk", odds, np.eye(k)[labels])
        assert found.exact
        assert found.probabilities[field.node_of] == pytest.approx(expected[field.rows], abs=1e-9)
        if not soft:
            free = logsumexp(np.delete(table, field.rows, axis=1), axis=0).sum()
            assert found.log_partition + free == pytest.approx(logsumexp(scores))
        best = field.decode(table)
        assert scores[(labels == best).all(axis=1)] == pytest.approx(scores.max())
        checked += 1
    assert checked > 30


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_a_barred_cluster_is_used_only_as_far_as_cannot_links_force_it(unit):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        table, links = rng.normal(size=(3, 6)), random_links(rng, 6, soft=False)
        table[2] = -1e6
        labels, scores = enumerate_field(table, **links)
        if scores.max() == -np.inf:
            continue
        table[2] = -np.inf
        best = MarkovField(Constraints(6, **links), 3).decode(table * unit)
        closures = Constraints(6, **links).first_rows
        valid = labels[scores > -np.inf]
        assert (valid == best).all(axis=1).any()
        assert (best[closures] == 2).sum() == (valid[:, closures] == 2).sum(axis=1).min()


def test_tied_evidence_still_gives_valid_labels():
    cannot = [(0, 1), (1, 2), (2, 3), (3, 0), (3, 4), (4, 5), (6, 7), (7, 8), (8, 6), (9, 10)]
    links, table = Constraints(11, cannot_link=cannot), np.zeros((3, 11))
    field = MarkovField(links, 3)
    assert not len(links.broken(field.decode(table))[1])


@pytest.mark.parametrize(("size", "k"), [(3, 3), (3, 6), (6, 7)])
@pytest.mark.parametrize("alike", [False, True])
def test_cliques_equal_the_sum_over_permutations(size, k, alike):
    evidence = np.random.default_rng(k).normal(size=(2, 1 if alike else size, k))
    evidence = np.broadcast_to(evidence, (2, size, k))
    labels = np.array(list(itertools.permutations(range(k), size)))
    scores = evidence[:, np.arange(size), labels].sum(axis=2)
    totals = logsumexp(scores, axis=1, keepdims=True)
    marginals, total, exact = cliques.clique_marginals(evidence, smooth=False)
    assert exact
    assert total == pytest.approx(totals.sum())
    assert marginals == pytest.approx(
        np.einsum("cy,ylk->clk", np.exp(scores - totals), np.eye(k)[labels])
    )


@pytest.mark.parametrize("k", [9, 12])
@pytest.mark.parametrize("spread", [1, 100, 300])
def test_splitting_a_clique_into_blocks_changes_nothing(k, spread):
    evidence = np.random.default_rng(k).normal(size=(8, 9, k)) * spread
    marginals, total, exact = cliques.clique_marginals(evidence, smooth=False)
    whole, totals = cliques._by_subsets(evidence)
    assert exact
    assert marginals == pytest.approx(whole, abs=1e-10)
    assert total == pytest.approx(totals.sum(), rel=1e-12)


def test_a_huge_clique_is_exact_only_if_its_evidence_settles_it():
    noise = np.random.default_rng(0).normal(size=(1, 30, 30))
    assert cliques.clique_marginals(noise + 100 * np.eye(30), smooth=False)[2]
    marginals, _, exact = cliques.clique_marginals(noise, smooth=False)
    assert not exact
    assert marginals.sum(axis=1) == pytest.approx(np.ones((1, 30)))


def ring(n):
    return Constraints(n, cannot_link=[(i, (i + 1) % n) for i in range(n)])


def test_a_long_cycle_is_flagged_and_close_to_its_transfer_matrices():
    table = np.random.default_rng(0).normal(size=(3, 60))
    found = MarkovField(ring(60), 3).marginals(table.T)
    product = np.linalg.multi_dot([np.exp(line)[:, None] * (1 - np.eye(3)) for line in table.T])
    assert not found.exact
    assert found.log_partition == pytest.approx(np.log(product.trace()), abs=1e-2)
    assert found.probabilities[0] == pytest.approx(product.diagonal() / product.trace(), abs=1e-3)


def test_two_clusters_are_exact_on_any_graph():
    table = np.random.default_rng(0).normal(size=(2, 60))
    found, rows = MarkovField(ring(60), 2).marginals(table.T), np.arange(60)
    assert found.exact
    both = [table[(rows + shift) % 2, rows].sum() for shift in (0, 1)]
    assert found.log_partition == pytest.approx(logsumexp(both))


def test_decoding_a_loopy_component_is_valid_and_never_worse_than_its_start():
    rng = np.random.default_rng(0)
    truth, pairs = rng.integers(3, size=100), rng.integers(100, size=(400, 2))
    links = Constraints(100, cannot_link=pairs[truth[pairs[:, 0]] != truth[pairs[:, 1]]])
    table = rng.normal(size=(3, 100))
    labels = MarkovField(links, 3).decode(table, np.ones(100), truth)
    assert not len(links.broken(labels)[1])
    assert table[labels, range(100)].sum() >= table[truth, range(100)].sum()


@pytest.mark.parametrize("spread", [1, 30])
def test_belief_propagation_equals_enumeration_on_a_tree(spread):
    table = np.random.default_rng(1).normal(size=(3, 7)) * spread
    cannot, near, far = [(0, 1), (0, 2), (0, 3), (0, 4)], [(0, 5, 1.5)], [(0, 6, 0.7)]
    pairs = np.array([link[:2] for link in cannot + near + far])
    couplings = np.array([[-np.inf]] * 4 + [[1.5], [-0.7]])
    propagation = BeliefPropagation(adjacency(pairs, 7), couplings, 3)
    propagation.observe(table.T)
    for _ in range(4):
        propagation.sweep()
    labels, scores = enumerate_field(table, (), cannot, near, far)
    expected = np.einsum("y,ynk->nk", np.exp(scores - logsumexp(scores)), np.eye(3)[labels])
    assert np.exp(propagation.log_marginals) == pytest.approx(expected, abs=1e-9)
    assert propagation.log_partition == pytest.approx(logsumexp(scores))


def test_no_evidence_outweighs_a_hard_link_in_a_cycle():
    table = 2000 * np.eye(3)[np.arange(60) % 3]
    table[1] = [1000, 500, 0]  # It would rather join row 0, which is surer.
    found = MarkovField(ring(60), 3).marginals(table)
    assert found.probabilities[:3] == pytest.approx(np.eye(3), abs=1e-3)


def test_among_many_links_messages_decode_better_than_the_assigner_alone():
    rng = np.random.default_rng(0)
    truth, pairs = rng.integers(10, size=800), rng.integers(800, size=(8000, 2))
    links = Constraints(800, cannot_link=pairs[truth[pairs[:, 0]] != truth[pairs[:, 1]]])
    centres = 6 * rng.normal(size=(10, 2))
    table = -cdist(centres, centres[truth] + rng.normal(size=(800, 2)), "sqeuclidean")
    field = MarkovField(links, 10)
    best, assigned = field.decode(table * 1e-9), valid_labels(field, table)
    assert not len(links.broken(best)[1])
    polished = field.decode(table, current=assigned, afresh=False)
    assert not len(links.broken(polished)[1])
    totals = [table[labels, range(800)].sum() for labels in (assigned, polished, best)]
    assert totals[0] <= totals[1] < 1.02 * totals[2]
