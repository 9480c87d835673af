import threading

import joblib
import numpy as np
import pytest
import threadpoolctl
from scipy import sparse
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from linkmeans import ConstrainedKMeans, InfeasibleConstraintsError, Problem
from linkmeans.algorithms.local import moves
from linkmeans.algorithms.runtime.workers import one_blas_thread
from linkmeans.algorithms.search import islands
from linkmeans.validation import enumerate_optimum, sample_pairs
from tests.oracles import keeps, sse_by_definition, tiny_arguments


def fit(X, n_clusters, metric=None, options=None, **links):
    options = {"random_state": 0} | (options or {})
    return ConstrainedKMeans(n_clusters, metric=metric, **options).fit(X, **links)


def overlapping(n=400, k=7, pairs=400, d=3):
    """Blobs with many local minima, and links from their labels."""
    X, y = make_blobs(n, d, centers=k, cluster_std=5.0, random_state=1)
    return {"X": X, "n_clusters": k, **sample_pairs(y, pairs, 0)._asdict()}, y


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("soft", [False, True])
def test_tiny_problems_reach_the_enumerated_optimum(soft):
    for seed in range(200):
        arguments = tiny_arguments(seed, soft=soft, max_rows=10)
        try:
            optimum = enumerate_optimum(Problem(**arguments))
        except InfeasibleConstraintsError:
            with pytest.raises(InfeasibleConstraintsError):
                fit(**arguments)
            continue
        model = fit(**arguments)
        assert keeps(model.labels_, **arguments)
        assert model.inertia_ == pytest.approx(sse_by_definition(model.labels_, **arguments))
        assert model.result_.objective == pytest.approx(optimum.objective, abs=1e-9), seed


def test_labels_do_not_depend_on_the_number_of_workers():
    arguments, _ = overlapping()
    labels = [fit(**arguments, options={"n_jobs": n_jobs}).labels_ for n_jobs in (None, 1, 2, 3)]
    assert all((other == labels[0]).all() for other in labels)


def test_a_larger_effort_keeps_more_workers_busy_and_gives_the_same_labels(monkeypatch):
    batches = []

    class Recording(joblib.Parallel):
        def __call__(self, tasks):
            populations = super().__call__(tasks)
            batches.append([population[0].objective for population in populations])
            return populations

    def run(n_jobs):
        batches.clear()
        X = np.random.default_rng(0).normal(size=(60, 20))
        labels = fit(X, 5, options={"effort": 5, "n_jobs": n_jobs}).labels_
        return max(map(len, batches)), sorted(np.concatenate(batches)), labels.tolist()

    monkeypatch.setattr(islands, "Parallel", Recording)
    (n_alone, *alone), (n_together, *together) = run(1), run(16)
    assert (n_alone, n_together) == (4, 20)
    assert together == alone  # Every island has done the same work.


def test_the_last_fit_to_end_restores_the_threads_of_blas():
    def blas_threads():
        pools = threadpoolctl.threadpool_info()
        return max(pool["num_threads"] for pool in pools if pool["user_api"] == "blas")

    with threadpoolctl.threadpool_limits(2, "blas"):
        with one_blas_thread:  # as another thread's fit would
            fit(**overlapping(n=100, k=3, pairs=10)[0])
            assert blas_threads() == 1
        assert blas_threads() == 2


def test_a_dask_cluster_runs_the_searches_and_gives_the_same_labels():
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    arguments, _ = overlapping()
    cluster = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1"}
    with (
        distributed.Client(**cluster, dashboard_address=None),
        distributed.get_task_stream() as stream,
        joblib.parallel_config(backend="dask"),
    ):
        labels = fit(**arguments).labels_
    assert any("evolve" in task["key"] for task in stream.data)
    assert (labels == fit(**arguments).labels_).all()


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e30, 0), (1, 1e7), (3.7, -50)])
def test_labels_do_not_depend_on_unit_or_offset(scale, offset):
    arguments, _ = overlapping()
    arguments["soft_must_link"] = [(row, row + 1, 0.5) for row in range(0, 40, 2)]
    moved = arguments | {"X": arguments["X"] * scale + offset}
    assert (fit(**moved).labels_ == fit(**arguments).labels_).all()


def test_float32_gives_the_labels_of_the_same_numbers_in_float64():
    arguments, _ = overlapping()
    X = arguments.pop("X").astype(np.float32)
    assert (fit(X, **arguments).labels_ == fit(X.astype(float), **arguments).labels_).all()


def test_weights_act_like_repeated_rows():
    X = load_iris().data
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    weighted = fit(X, 4, sample_weight=weights)
    assert weighted.inertia_ == pytest.approx(fit(X.repeat(weights, axis=0), 4).inertia_)
    assert (weighted.labels_ == weighted.predict(X))[weights == 0].all()


def test_rows_of_next_to_no_weight_end_at_their_nearest_centres():
    X = np.random.default_rng(0).normal(size=(300, 2))
    weights = np.where(np.arange(300) % 2, 1e-9, 1e9)
    for seed in range(3):
        model = ConstrainedKMeans(12, random_state=seed).fit(X, sample_weight=weights)
        assert (model.labels_ == model.predict(X)).all()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_huge_column_does_not_drown_the_others(form):
    """Half of the rows have a timestamp. Each of ten topics has its own ten columns."""
    rng = np.random.default_rng(0)
    topic = np.arange(2100) % 10
    X = np.repeat(np.eye(10), 10, axis=1)[topic] * rng.uniform(0.5, 1, (2100, 100))
    X = np.column_stack([X, 1.7e9 * (topic < 5)])
    assert adjusted_rand_score(topic, fit(form(X), 10, options={"effort": 0.1}).labels_) == 1


def test_more_columns_than_rows():
    X = np.random.default_rng(0).normal(size=(10, 300))
    optimum = enumerate_optimum(Problem(X, 3, cannot_link=[(0, 1)]))
    assert fit(X, 3, cannot_link=[(0, 1)]).inertia_ == pytest.approx(optimum.sse)


def test_duplicate_rows_still_fill_every_cluster():
    model = fit(np.repeat([[0.0], [1.0]], 5, axis=0), 6)
    assert sorted(set(model.labels_)) == list(range(6))
    assert model.inertia_ == 0


def test_fewer_closures_than_clusters_is_explained():
    with pytest.warns(ConvergenceWarning, match="Only 2 of 3 .* 2 groups"):
        model = fit(np.arange(4.0)[:, None], 3, must_link=[(0, 1), (2, 3)])
    assert model.predict([[0.0], [3.0], [-9.0]]).tolist() == [0, 1, 0]
    assert len(set(model.predict([[0.0]] * 3, cannot_link=[(0, 1, 2)]))) == 3


@pytest.mark.parametrize(("n", "k", "pairs"), [(300, 40, 12_000), (20_000, 6, 20_000)])
def test_dense_and_large_problems_do_no_worse_than_their_planted_labels(n, k, pairs):
    arguments, y = overlapping(n, k, pairs)
    model = fit(**arguments)
    assert keeps(model.labels_, **arguments)
    assert model.inertia_ <= sse_by_definition(y, **arguments) * (1 + 1e-9)


def test_a_refit_from_earlier_labels_is_brief_and_keeps_their_numbers():
    arguments, _ = overlapping()
    first = fit(**arguments)
    earlier = (first.labels_ + 3) % 7
    free = np.setdiff1d(np.arange(400), arguments["must_link"])
    clash = free[earlier[free] == earlier[free[0]]][:2]
    arguments["cannot_link"] = np.vstack([arguments["cannot_link"], clash])
    refit = fit(**arguments, options={"init": earlier})
    assert keeps(refit.labels_, **arguments)
    assert (refit.labels_ == earlier).mean() > 0.9
    assert refit.inertia_ <= fit(**arguments).inertia_ * 1.001


def test_effort_buys_more_rounds():
    arguments, _ = overlapping(k=20)
    brief, long = (fit(**arguments, options={"effort": effort}) for effort in (0.05, 2))
    assert len(brief.history_) < len(long.history_)
    assert long.inertia_ <= brief.inertia_


def test_a_time_limit_still_gives_valid_labels():
    arguments, _ = overlapping()
    model = fit(**arguments, options={"time_limit": 1e-6})
    assert model.stop_reason_ == "time_limit"
    assert keeps(model.labels_, **arguments)


def test_ctrl_c_keeps_the_best_clustering():
    def interrupt(_step):
        raise KeyboardInterrupt

    arguments, _ = overlapping()
    model = ConstrainedKMeans(arguments.pop("n_clusters"), verbose=interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(**arguments)
    assert model.stop_reason_ == "interrupted"
    assert keeps(model.labels_, **arguments)


def test_two_fits_in_threads_do_not_disturb_each_other():
    arguments, _ = overlapping()
    found = []
    threads = [threading.Thread(target=lambda: found.append(fit(**arguments))) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (found[0].labels_ == found[1].labels_).all()


def test_broken_soft_links_are_listed_and_priced():
    X = np.array([[0.0], [1.0], [10.0], [11.0]])
    model = fit(X, 2, soft_must_link=[(0, 2, 0.1), (0, 1, 1)], soft_cannot_link=[(0, 1, 0.2)])
    assert sorted(model.broken_soft_links_) == [(0, 1, "cannot", 0.2), (0, 2, "must", 0.1)]
    assert model.inertia_ == pytest.approx(1.0)
    assert model.result_.penalty == pytest.approx(0.3 * X.var())


def test_heavy_soft_links_act_like_hard_ones():
    arguments, _ = overlapping(n=200, k=4, pairs=150)
    soft = {
        f"soft_{kind}": np.column_stack([arguments[kind], np.full(len(arguments[kind]), 100)])
        for kind in ("must_link", "cannot_link")
    }
    model = fit(arguments["X"], 4, **soft)
    assert model.broken_soft_links_ == []
    assert model.inertia_ == pytest.approx(fit(**arguments).inertia_, rel=1e-3)


def test_published_instances_reach_their_proved_optima(shared):
    from linkmeans.data.io.instances import read_instance, read_links

    folder = shared / "instances" / "pc-sos-sdp"
    optima = (folder / "optima.csv").read_text().splitlines()[1::30]
    for name, links, _, sse, _ in (line.split(",") for line in optima):
        must, cannot = read_links(folder / "constraints" / name / links)
        model = fit(
            *read_instance(folder / "data" / f"{name}.txt"), must_link=must, cannot_link=cannot
        )
        assert model.inertia_ == pytest.approx(float(sse), rel=1e-6)


def test_swaps_that_gain_nothing_do_not_cycle(monkeypatch):
    """Two tight classes that trade clusters change the SSE by rounding errors alone."""
    swaps = []
    swap = moves.sweep_chains

    def count_swaps(data, state, *arguments):
        before = state.moves_left[0]
        reached = swap(data, state, *arguments)
        swaps.append(before - state.moves_left[0])
        return reached

    monkeypatch.setattr(moves, "sweep_chains", count_swaps)
    X, y = make_blobs(60, 5, centers=4, cluster_std=0.1, random_state=0)
    assert fit(X, 4, partial_labels=y).inertia_ == pytest.approx(sse_by_definition(y, X, 4))
    assert sum(swaps) < 20


@pytest.mark.parametrize("fill_value", [1e9, 1e20])
def test_a_far_outlier_does_not_blur_the_other_rows(fill_value):
    X = load_iris().data
    with_outlier = np.vstack([np.full(4, fill_value), X])
    assert fit(with_outlier, 7).inertia_ == pytest.approx(fit(X, 6).inertia_)


def test_enormous_soft_weights_do_not_blur_the_sse():
    X, pairs = load_iris().data, [(0, 60), (70, 120), (5, 140)]
    soft = fit(X, 6, soft_must_link=[(*pair, 1e15) for pair in pairs])
    assert soft.inertia_ == pytest.approx(fit(X, 6, must_link=pairs).inertia_)


def test_a_generator_counts_by_its_state():
    X = np.random.default_rng(0).random((200, 5))
    generators = [np.random.Generator(np.random.Philox(key=1)) for _ in range(2)]
    first, second = (fit(X, 12, options={"random_state": rng, "effort": 0.1}) for rng in generators)
    assert (first.labels_ == second.labels_).all()
