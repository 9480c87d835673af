from itertools import permutations

import numpy as np
import pytest

from linkmeans import Constraints
from linkmeans.algorithms.diagnostics.held_out_links import Agreement, folds, without_rows


def random_links(rng, n=30):
    classes = rng.integers(3, size=n)
    pairs = rng.permutation(list(permutations(range(n), 2)))[:30]
    same = classes[pairs[:, 0]] == classes[pairs[:, 1]]
    return Constraints(
        n,
        must_link=pairs[same],
        cannot_link=pairs[~same][:8],
        partial_labels=np.where(rng.random(n) < 0.2, classes, -1),
        soft_must_link=[(0, 1, 2.0)],
        soft_cannot_link=[(1, 2, 0.5), (3, 4, 0.0)],
    )


def partners(links, row):
    """By the definitions: the rows that are tied to this one, and those kept from it."""
    closure = links.closure_of
    apart = {tuple(pair) for pair in closure[links.cannot_link].tolist()}
    others = [other for other in range(len(closure)) if other != row]
    must = [other for other in others if closure[other] == closure[row]]
    cannot = [o for o in others if apart & set(permutations((closure[row], closure[o])))]
    soft = zip(links.soft_pairs.tolist(), links.soft_together, links.soft_weights, strict=True)
    for pair, together, weight in soft:
        if row in pair and weight:
            (must if together else cannot).append(sum(pair) - row)
    return must, cannot


@pytest.mark.parametrize("seed", range(10))
def test_each_linked_row_is_held_out_once_and_nothing_is_then_implied_of_it(seed):
    rng = np.random.default_rng(seed)
    links = random_links(rng)
    held_out = folds(links, rng)
    linked = [row for row in range(30) if any(partners(links, row))]
    assert sorted(np.concatenate(held_out)) == linked
    for rows in held_out:
        rest = without_rows(links, rows)
        for row in range(30):
            must, cannot = partners(rest, row)
            if row in rows:
                assert must == cannot == []
            else:
                known_must, known_cannot = partners(links, row)
                assert set(known_must) - set(rows) <= set(must)
                assert set(known_cannot) - set(rows) <= set(cannot)


@pytest.mark.parametrize("seed", range(10))
def test_agreement_is_youdens_index_of_the_rows_links(seed):
    rng = np.random.default_rng(seed)
    links, labels, rows = random_links(rng), rng.integers(4, size=30), np.arange(0, 30, 2)
    shares = [[], []]
    for row in rows:
        for kind, others in enumerate(partners(links, row)):
            if others:
                shares[kind].append(np.mean(labels[others] == labels[row]))
    expected = np.mean(shares[0]) - np.mean(shares[1])
    assert Agreement.of(links, rows, labels).score == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["must_link", "cannot_link"])
@pytest.mark.parametrize("k", [1, 2, 10])
def test_links_of_one_kind_favour_no_number_of_random_clusters(kind, k):
    links = Constraints(6000, **{kind: np.arange(6000).reshape(-1, 2)})
    labels = np.random.default_rng(0).integers(k, size=6000)
    assert Agreement.of(links, np.arange(6000), labels).score == pytest.approx(0, abs=0.03)


def test_there_are_no_folds_without_links_and_one_with_very_many():
    rng = np.random.default_rng(0)
    assert folds(Constraints(5), rng) == []
    assert len(folds(Constraints(9000, partial_labels=np.arange(9000) % 2), rng)) == 1
