"""RCA against its definition, and MMC against a general optimiser."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, load_wine, make_blobs
from sklearn.feature_extraction.text import TfidfTransformer

from linkmeans import MMC, RCA, ConstrainedKMeans
from linkmeans.validation import adjusted_rand, sample_items, sample_labels

IRIS, SPECIES = load_iris(return_X_y=True)


def lengths(metric, pairs):
    gaps = IRIS[pairs[:, 0]] - IRIS[pairs[:, 1]]
    return np.sqrt(np.einsum("pa,ab,pb->p", gaps, metric, gaps))


@pytest.mark.parametrize("shrinkage", [0, 0.3, None])
def test_rca_inverts_the_shrunk_chunklet_covariance(shrinkage):
    chunklets = [range(6), range(50, 53), (100, 101)]
    residuals = np.vstack([IRIS[list(c)] - IRIS[list(c)].mean(axis=0) for c in chunklets])
    C, variances = residuals.T @ residuals / 11, IRIS.var(axis=0)
    share = 4 / (4 + 8) if shrinkage is None else shrinkage
    target = np.diag(variances) * np.mean(C.diagonal() / variances)
    rca = RCA(shrinkage).fit(IRIS, must_link=chunklets)
    assert rca.metric_ == pytest.approx(np.linalg.inv((1 - share) * C + share * target))
    gap = rca.transform(IRIS[:1]) - rca.transform(IRIS[1:2])
    assert np.linalg.norm(gap) == pytest.approx(lengths(rca.metric_, np.array([[0, 1]]))[0])


@pytest.mark.parametrize("seed", range(3))
def test_mmc_reaches_the_maximum_within_its_proved_gap(seed):
    rows = np.random.default_rng(seed).permutation(150)[:60].reshape(2, 15, 2)
    must, cannot = rows

    def ratio(metric):
        return lengths(metric, cannot).sum() / np.linalg.norm(lengths(metric, must))

    best = -minimize(lambda L: -ratio(L.reshape(4, 4) @ L.reshape(4, 4).T), np.eye(4).ravel()).fun
    mmc = MMC().fit(IRIS, must_link=must, cannot_link=cannot)
    assert (lengths(mmc.metric_, must) ** 2).sum() == pytest.approx(1)
    assert best / (1 + mmc.gap_) <= ratio(mmc.metric_) <= best * (1 + 1e-6)
    assert mmc.gap_ <= 1e-3


def test_mmc_samples_the_pairs_of_large_classes_evenly(monkeypatch):
    labels = sample_labels(SPECIES, 0.8, 0)
    whole = MMC().fit(IRIS, partial_labels=labels).metric_
    monkeypatch.setattr("linkmeans.algorithms.metric_learning.mmc._MOST_IMPLIED_PAIRS", 1000)
    sampled = MMC().fit(IRIS, partial_labels=labels).metric_
    assert 0 < np.linalg.norm(sampled - whole) < 0.05 * np.linalg.norm(whole)


@pytest.mark.parametrize("learner", [RCA(), RCA(0.5), MMC()])
def test_units_offsets_and_constant_columns_do_not_matter(learner):
    links = sample_items(SPECIES, 30, 30, 0)._asdict()
    units = np.array([1e-6, 1, 1e3, 1e6])
    plain = learner.fit(IRIS, **links).metric_
    awkward = learner.fit(
        np.column_stack([(IRIS + 1e4) * units, np.full(150, 0.1)]), **links
    ).metric_
    assert awkward[:4, :4] * np.outer(units, units) == pytest.approx(plain, rel=1e-5)
    assert not awkward[4].any()


@pytest.mark.parametrize("learner", [RCA(0.1), MMC()])
def test_heavy_soft_links_act_as_hard_ones(learner):
    must, cannot = np.random.default_rng(0).permutation(150)[:40].reshape(2, 10, 2)
    hard = learner.fit(IRIS, must_link=must, cannot_link=cannot).metric_
    heavy = [np.column_stack([pairs, np.full(10, 50)]) for pairs in (must, cannot)]
    soft = learner.fit(IRIS, soft_must_link=heavy[0], soft_cannot_link=heavy[1]).metric_
    assert soft / soft.trace() == pytest.approx(hard / hard.trace())


@pytest.mark.parametrize("learner", [RCA(), MMC(0.5)])
def test_weightless_rows_do_not_count_for_a_learner_as_metric(learner):
    def metric(X, must_link, weights=None):
        model = ConstrainedKMeans(3, metric=learner, method="cop", random_state=0)
        links = {"must_link": must_link, "cannot_link": [(0, 60), (70, 140)]}
        return model.fit(X, **links, sample_weight=weights).metric_

    with_outliers = np.vstack([IRIS, [1e3, 0, 0, 0], [0, 0, -1e3, 0]])
    by_way_of_an_outlier = [(0, 150), (150, 1), (60, 61, 62)]
    found = metric(with_outliers, by_way_of_an_outlier, [1] * 150 + [0, 0])
    assert found == pytest.approx(metric(IRIS, [(0, 1), (60, 61, 62)]))


def test_cut_rca_recovers_wine():
    X, y = load_wine(return_X_y=True)
    model = ConstrainedKMeans(3, method="tuy", metric=RCA(), max_cuts=1, random_state=0)
    assert adjusted_rand(y, model.fit_predict(X, **sample_items(y, 72, 44, 0)._asdict())) > 0.85


def word_counts():
    """Six topics with eight words each, and 300 rare words that belong to none."""
    rng = np.random.default_rng(0)
    topics = np.arange(240) % 6
    rates = np.hstack([0.02 + 0.6 * np.eye(6).repeat(8, axis=1)[topics], np.full((240, 300), 0.01)])
    return rng.poisson(rates).astype(float), topics


def kmeans_score(X, y):
    return adjusted_rand(y, KMeans(y.max() + 1, n_init=5, random_state=0).fit_predict(X))


@pytest.mark.parametrize("kind", [RCA, MMC])
@pytest.mark.parametrize("n_linked", [0, 10, 100])
def test_rare_words_do_not_swamp_the_metric(kind, n_linked):
    counts, y = word_counts()
    X = TfidfTransformer().fit_transform(counts).toarray()
    links = sample_items(y, n_linked, n_linked, 0)._asdict()
    plain = kmeans_score(X, y)
    assert kmeans_score(kind().fit_transform(X, **links), y) > plain - 0.05
    assert kmeans_score(kind(standardize=True).fit_transform(X, **links), y) < plain - 0.2


def test_mmc_keeps_the_directions_of_many_clusters_in_wide_data():
    X, y = make_blobs(300, 60, centers=12, cluster_std=8, random_state=0)
    links = sample_items(y, 40, 40, 0)._asdict()
    assert kmeans_score(MMC().fit_transform(X, **links), y) > kmeans_score(X, y) - 0.05
    assert kmeans_score(MMC(blend=0).fit_transform(X, **links), y) < 0.6


def test_the_blend_is_a_share_of_the_variance():
    links = sample_items(SPECIES, 30, 30, 0)._asdict()

    def of_unit_variance(blend):
        metric = MMC(0.1, blend=blend).fit(IRIS, **links).metric_
        return metric / np.trace(metric @ np.cov(IRIS.T))

    whitening = MMC(0.1).fit(IRIS, must_link=links["must_link"]).metric_
    assert of_unit_variance(1) / whitening == pytest.approx(
        of_unit_variance(1)[0, 0] / whitening[0, 0]
    )
    assert of_unit_variance(0.3) == pytest.approx(
        0.7 * of_unit_variance(0) + 0.3 * of_unit_variance(1)
    )


NOISE = np.random.default_rng(0).normal(size=(100, 200))


@pytest.mark.parametrize(
    ("X", "standardize", "is_kept"),
    [
        (NOISE * np.linspace(1, 8, 200), None, True),
        (word_counts()[0] * np.where(np.arange(348) < 48, 30, 1), None, True),
        (NOISE[:, :49] * np.linspace(1, 8, 49), None, False),
        (NOISE[:, :49] * np.linspace(1, 8, 49), False, True),
        (NOISE * np.logspace(-3, 3, 200), None, False),
        (NOISE * np.where(np.arange(200) == 0, 20, 1), None, False),
    ],
    ids=["vectors", "counts", "narrow", "asked to", "mixed units", "one dominates"],
)
def test_only_wide_data_of_one_unit_is_left_as_it_is(X, standardize, is_kept):
    varying = X.std(axis=0) > 0
    weights = RCA(standardize=standardize).fit(X).metric_.diagonal()[varying]
    variances = X.var(axis=0)[varying]
    assert weights == pytest.approx(1 / (variances.mean() if is_kept else variances))


@pytest.mark.parametrize("learner", [MMC(blend=1.5), MMC(blend=-1), RCA(standardize="auto")])
def test_bad_options_are_refused(learner):
    with pytest.raises(ValueError, match=r"(blend|standardize) must be"):
        learner.fit(IRIS)


@pytest.mark.parametrize("learner", [RCA, MMC])
def test_single_precision_in_blocks_gives_the_metric_of_double(learner, monkeypatch):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(200, 60)) + np.arange(60) ** 2).astype(np.float32)
    links = {"partial_labels": np.arange(200) % 5 - 1, "soft_must_link": [(0, 5, 1.0)]}
    double = learner().fit(X.astype(np.float64), **links).metric_
    monkeypatch.setattr("linkmeans.data.matrices._CELLS_PER_BLOCK", 1)
    single = learner().fit(X, **links).metric_
    assert np.abs(single - double).max() < 1e-11 * double.max()
