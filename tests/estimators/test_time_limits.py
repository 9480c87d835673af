"""Fits stop when told, wherever the deadline falls. The clock here ticks once for each reading."""

import pickle
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from linkmeans import (
    MMC,
    RCA,
    ConstrainedFuzzyCMeans,
    ConstrainedGaussianMixture,
    ConstrainedKMeans,
    Constraints,
    ExemplarClustering,
    MPCKMeans,
    find_exemplars,
)
from linkmeans.algorithms.exemplars import coherence
from linkmeans.algorithms.exemplars import selectors as exemplars
from linkmeans.algorithms.local import descent, moves, starts
from linkmeans.algorithms.mixtures import fuzzifier
from linkmeans.algorithms.mixtures.gaussians import Gaussians
from linkmeans.algorithms.mixtures.inference.field import MarkovField
from linkmeans.algorithms.runtime import pieces
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline
from linkmeans.data.means import DenseMeans
from linkmeans.data.problem import Problem
from linkmeans.validation import sample_pairs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

K = 4
X, Y = make_blobs(200, 3, centers=K, cluster_std=3, random_state=0)
LINKS = Constraints(len(X), **sample_pairs(Y, 120, 0)._asdict())
TICK = 0.01
AMPLE = 1e9
ALTERNATING = [
    *(
        partial(ConstrainedGaussianMixture, covariance_type=kind)
        for kind in ("full", "tied", "diag", "spherical")
    ),
    ConstrainedFuzzyCMeans,
    MPCKMeans,
    partial(MPCKMeans, metric_type="full", per_cluster=True),
]
OTHERS = [
    partial(ConstrainedKMeans, method="cop"),
    partial(ConstrainedKMeans, method="cop", metric=MMC()),
    partial(ExemplarClustering, budget=20, method="forest", radius=0.1),
    partial(ExemplarClustering, budget=20, selector="density-peaks"),
]


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)

    def read(_):
        clock.now += TICK
        return clock.now

    monkeypatch.setattr(Deadline, "_now", read)
    return clock


def fit(kind, time_limit, **options):
    model = kind(K, time_limit=time_limit, random_state=0, **options)
    oracle = {"oracle": Y.take} if isinstance(model, ExemplarClustering) else {}
    return model.fit(X, constraints=LINKS, **oracle)


def spy(monkeypatch, owner, name):
    """The list to which each call of a function adds its arguments."""
    calls, function = [], getattr(owner, name)

    def record(*args, **options):
        calls.append(args)
        return function(*args, **options)

    monkeypatch.setattr(owner, name, record)
    return calls


def shares_of(model):
    return getattr(model, "responsibilities_", getattr(model, "memberships_", None))


def test_only_work_inside_until_is_abandoned():
    done = []
    with pieces.until(Monitor(0)):
        with pieces.until(Monitor()):
            done += pieces.pieces(1, 1)
        done += pieces.pieces(2, 1)
    done += pieces.pieces(3, 1)
    assert done == [slice(0, 1), slice(0, 3)]


@pytest.mark.parametrize("kind", ALTERNATING + OTHERS)
def test_any_deadline_leaves_a_valid_and_usable_model(clock, kind):
    fit(kind, AMPLE)
    for limit in np.geomspace(TICK, clock.now / 2, 9):
        model = pickle.loads(pickle.dumps(fit(kind, limit)))
        assert model.stop_reason_ == model.result_.stop_reason == "time_limit"
        assert not any(map(len, LINKS.broken(model.labels_)))
        assert np.mean(model.predict(X) == model.labels_) > 0.5
        if (shares := shares_of(model)) is not None:
            assert np.allclose(shares.sum(axis=1), np.ones(len(X)))


@pytest.mark.parametrize("kind", ALTERNATING)
def test_an_overtaken_iteration_is_abandoned_for_the_last_whole_one(clock, kind):
    start = {"init": np.arange(len(X)) % K}
    ends = [step.seconds for step in fit(kind, AMPLE, **start).result_.history]
    model = fit(kind, (ends[0] + ends[1]) / 2, **start)
    whole = fit(kind, None, max_iter=1, **start)
    assert (model.n_iter_, model.stop_reason_) == (1, "time_limit")
    assert np.array_equal(model._costs(X), whole._costs(X))
    assert np.array_equal(shares_of(model), shares_of(whole))


@pytest.mark.parametrize("kind", ALTERNATING)
def test_without_an_iteration_the_model_is_that_of_the_labels(clock, monkeypatch, kind):
    tables = spy(monkeypatch, Gaussians, "log_densities"), spy(monkeypatch, MarkovField, "pool")
    inversions = spy(monkeypatch, np.linalg, "inv")
    model = fit(kind, TICK)
    assert (model.n_iter_, model.converged_, *tables, inversions) == (0, False, [], [], [])
    centres = model.means_ if hasattr(model, "means_") else model.cluster_centers_
    assert np.allclose(centres, [X[model.labels_ == j].mean(axis=0) for j in range(K)])
    if shares_of(model) is not None:
        assert np.array_equal(shares_of(model), np.eye(K)[model.labels_])


def test_a_mixture_works_out_no_densities_after_its_last_iteration(monkeypatch):
    tables = spy(monkeypatch, Gaussians, "log_densities")
    fit(ConstrainedGaussianMixture, None, max_iter=2)
    assert len(tables) == 3  # the start's, and one for each iteration


@pytest.mark.parametrize("kind", ALTERNATING)
def test_ctrl_c_in_the_first_iteration_keeps_the_start(clock, monkeypatch, kind):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MarkovField, "pool", interrupt)
    model = kind(K, random_state=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, constraints=LINKS)
    assert (model.stop_reason_, model.n_iter_) == ("interrupted", 0)
    assert not any(map(len, LINKS.broken(model.labels_)))


@pytest.mark.parametrize("kind", ALTERNATING + OTHERS[:2])
def test_the_size_of_the_pieces_does_not_change_the_result(monkeypatch, kind):
    whole = fit(kind, None)
    monkeypatch.setattr(pieces, "_CELLS_PER_PIECE", 150)
    pieced = fit(kind, None)
    assert np.array_equal(whole.labels_, pieced.labels_)
    assert np.allclose(whole._costs(X), pieced._costs(X))


def test_late_seeds_are_drawn_at_once_and_differ(clock, monkeypatch):
    rounds = spy(monkeypatch, DenseMeans, "distances_to")
    closures, rng = Problem(X, 100).closures, np.random.default_rng(0)
    centres = starts.kmeans_plus_plus(closures, rng, Monitor(10.5 * TICK))
    assert len(rounds) == 10
    assert len(np.unique(centres, axis=0)) == 100


def test_late_cop_kmeans_builds_no_table_of_distances(clock, monkeypatch):
    tables = spy(monkeypatch, DenseMeans, "distances_to"), spy(monkeypatch, Closures, "costs")
    ConstrainedKMeans(K, method="cop", time_limit=TICK).fit(X, cannot_link=[(0, 1)])
    assert not any(tables)


def test_a_pass_of_swaps_is_split_without_changing_its_result(monkeypatch):
    def run():
        problem, rng = Problem(X, K, constraints=LINKS), np.random.default_rng(0)
        labels = starts.first_clustering(problem, "random", rng, Monitor())
        return descent.Descent(problem.closures), labels

    (whole, labels), (split, _) = run(), run()
    expected = whole.run(labels, Monitor())[0]
    monkeypatch.setattr(moves, "WORK_PER_CALL", 1.0)
    calls = spy(monkeypatch, moves, "sweep_chains")
    assert np.array_equal(split.run(labels, Monitor())[0], expected)
    assert any(first > 0 for _, _, _, first, *_ in calls)


def test_many_labels_take_no_table_of_links_by_clusters():
    field = MarkovField(Constraints(60, partial_labels=np.arange(60)), 60)
    assert (
        field._couplings.size
        + field._trees.collect(np.zeros((60, 60)), field._couplings)._table.size
        <= 60 * 59 // 2
    )


def test_mmc_keeps_its_last_whole_iteration(clock):
    late = MMC(tol=0, time_limit=20 * TICK).fit(X, constraints=LINKS)
    assert late.stop_reason_ == "time_limit"
    whole = MMC(tol=0, max_iter=late.n_iter_).fit(X, constraints=LINKS)
    assert whole.stop_reason_ == "max_iter"
    assert np.array_equal(late.metric_, whole.metric_)
    assert late.gap_ == whole.gap_


@pytest.mark.parametrize("learner", [RCA, MMC])
def test_a_learner_without_any_time_standardises(clock, learner):
    late = learner(time_limit=TICK / 2).fit(X, constraints=LINKS)
    assert late.stop_reason_ == "time_limit"
    assert np.allclose(late.metric_ * X.var(axis=0), late.metric_[0, 0] * X[:, 0].var() * np.eye(3))
    assert learner(time_limit=AMPLE).fit(X, constraints=LINKS).stop_reason_ == "converged"
    with pytest.raises(ValueError, match="time_limit must be"):
        learner(time_limit=0).fit(X)


@pytest.mark.parametrize("kind", [OTHERS[0], ConstrainedGaussianMixture])
def test_a_learner_gets_half_of_the_time_and_the_fit_says_if_that_cut_it(clock, monkeypatch, kind):
    fits = spy(monkeypatch, MMC, "_learn")
    monkeypatch.setattr(np.linalg, "eigvalsh", lambda matrix: np.full(len(matrix), 1e9))
    model = fit(kind, 20.0, metric=MMC())
    assert 9 < fits[0][0].time_limit <= 10
    assert model.result_.seconds < 20
    assert model.stop_reason_ == "time_limit"


@pytest.mark.parametrize("selector", exemplars.SELECTORS)
def test_exemplars_that_there_is_no_time_to_seek_are_drawn(clock, monkeypatch, selector):
    monkeypatch.setitem(exemplars.SELECTORS, selector, (None, 1_000))
    rows = find_exemplars(X, 20, selector, sample_weight=Y > 0, time_limit=TICK / 2)
    assert len(set(rows)) == 20
    assert Y[rows].all()
    late = ExemplarClustering(K, 20, selector=selector, time_limit=TICK).fit(X, oracle=Y.take)
    assert len(set(late.exemplars_)) == 20


def test_the_discriminant_stands_in_for_a_late_forest(clock, monkeypatch):
    decodings = spy(monkeypatch, MarkovField, "decode_nodes")
    model = fit(partial(ExemplarClustering, budget=20, method="forest"), TICK)
    assert (model.method_, model.stop_reason_) == ("discriminant", "time_limit")
    assert not decodings


def test_links_that_plainly_agree_are_not_coloured(monkeypatch):
    colourings = spy(monkeypatch, coherence, "colour")
    assert not coherence.remove_conflicts(X, K, partial_labels=Y).dropped
    assert not colourings


def test_the_fuzzifier_is_settled_briefly_when_late(clock, monkeypatch):
    sums = spy(monkeypatch, fuzzifier, "group_means")
    assert 1 < fit(ConstrainedFuzzyCMeans, TICK).fuzzifier_ <= 2
    assert len(sums) < fuzzifier._POWER_STEPS


def test_nearest_rows_agree_in_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "_CELLS_PER_PIECE", 30)
    assert np.array_equal(exemplars.nearest_rows(X, X[:9])[0], cdist(X, X[:9]).argmin(axis=1))


@pytest.mark.parametrize(("reading", "left"), [(40, 20), (90, 1)])
def test_reading_side_constraints_counts_towards_the_limit(reading, left, monkeypatch):
    clock, limits = [0], []

    def slow(x):
        clock[0] += reading
        yield x[0, 0] == 1

    monkeypatch.setattr(Deadline, "_now", lambda self: clock[0])
    monkeypatch.setattr(
        ConstrainedKMeans, "_solve", lambda *_, time_limit, **__: limits.append(time_limit)
    )
    ConstrainedKMeans(2, time_limit=60).fit([[0], [1], [5]], side_constraints=slow)
    assert limits == [left]
