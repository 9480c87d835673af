"""What users expect alike of the mixture, fuzzy c-means, MPCK-means, exemplars and learners."""

import inspect
import pickle

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from linkmeans import (
    MMC,
    RCA,
    ConstrainedFuzzyCMeans,
    ConstrainedGaussianMixture,
    Constraints,
    ExemplarClustering,
    InfeasibleConstraintsError,
    MPCKMeans,
    Problem,
    solve,
)
from linkmeans.algorithms.methods import METHODS, methods_of
from linkmeans.algorithms.solve import _load
from tests.oracles import keeps, tiny_arguments, valid_labelings

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FRAME = load_iris(as_frame=True).data
KINDS = [ConstrainedGaussianMixture, ConstrainedFuzzyCMeans, MPCKMeans, ExemplarClustering]
each_kind = pytest.mark.parametrize("kind", KINDS)
RANDOM_START = "As in KMeans, the random start differs between weighted and repeated rows."
NORMAL = np.random.default_rng(0).normal(size=(24, 3))
AWKWARD = {
    "constant": np.column_stack([NORMAL, np.full(24, 0.1)]),
    "collinear": np.column_stack([NORMAL, NORMAL @ [1, 2, 3]]) * 1e8,
    "duplicates": NORMAL[:2].repeat(12, axis=0),
    "identical": np.ones((24, 2)),
    "wide": np.random.default_rng(0).normal(size=(24, 40)),
    "float32": (NORMAL + 1e4).astype(np.float32),
}


@pytest.mark.parametrize("estimator", [*(kind(2) for kind in KINDS), RCA(), MMC()], ids=repr)
def test_scikit_learns_checks(estimator):
    checks = (f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse"))
    check_estimator(
        estimator, expected_failed_checks=dict.fromkeys(checks, RANDOM_START), on_skip=None
    )


@each_kind
def test_tiny_problems_give_valid_labels_or_are_proved_impossible(kind):
    for seed in range(25):
        links = tiny_arguments(seed, metrics=False, soft=seed % 2, max_rows=6)
        X, k = links.pop("X"), links.pop("n_clusters")
        if valid_labelings(X, k, **links):
            assert keeps(kind(k, random_state=seed).fit_predict(X, **links), **links)
        else:
            with pytest.raises(InfeasibleConstraintsError):
                kind(k, random_state=seed).fit(X, **links)


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data_gives_finite_results(name):
    X, labels = AWKWARD[name], [0, 0, 1, 1, *[-1] * 20]
    models = [kind(3) for kind in KINDS] + [MPCKMeans(3, metric_type="full", per_cluster=True)]
    models += [ConstrainedGaussianMixture(3, covariance_type="diag", metric=MMC()), RCA(0), MMC()]
    for model in models:
        model.fit(X, partial_labels=labels, soft_cannot_link=[(5, 6, 1)])
        numbers = [v for v in vars(model).values() if getattr(v, "dtype", None) == np.float64]
        assert all(np.isfinite(values).all() for values in numbers)
        assert not hasattr(model, "labels_") or keeps(model.labels_, [(0, 1), (2, 3)], [(0, 2)])


@each_kind
def test_an_estimator_is_solve_with_the_same_defaults(kind):
    (method,) = methods_of(kind.__name__)
    links = {"must_link": [(0, 60)], "soft_cannot_link": [(1, 2, 0.01)]}
    model = kind(3, random_state=0).fit(FRAME, **links)
    result = pickle.loads(pickle.dumps(solve(Problem(FRAME, 3, **links), method, random_state=0)))
    assert (result.method, result.figures) == (method, model.result_.figures)
    assert result.labels.tolist() == model.labels_.tolist()
    assert result.is_of(model.problem(FRAME))

    parameters = inspect.signature(_load(method)).parameters
    defaults = {name: parameters[name].default for name in METHODS[method].options}
    assert set(list(parameters)[3:]) == set(defaults)
    own = kind().get_params()
    assert {name: own[name] for name in own if name in defaults}.items() <= defaults.items()


@each_kind
def test_soft_links_and_weights_are_honoured(kind):
    light, heavy = (
        kind(3, random_state=0).fit(FRAME, soft_must_link=[(0, 60, weight)])
        for weight in (0.01, 1e4)
    )
    assert (light.broken_soft_links_, heavy.broken_soft_links_) == ([(0, 60, "must", 0.01)], [])
    X = np.array([0, 0.1, 0.2, 1, 1.1, 1.2, 50, 51, 52])[:, None]
    labels = kind(2, random_state=0).fit_predict(X, sample_weight=[1] * 6 + [0] * 3)
    assert labels[0] != labels[3]


@each_kind
def test_predict_after_pickling_applies_only_its_own_links(kind):
    model = pickle.loads(pickle.dumps(kind(3, random_state=0).fit(FRAME, must_link=[(0, 60)])))
    assert model.feature_names_in_.tolist() == FRAME.columns.tolist()
    assert model.predict(FRAME[:1]) != model.predict(FRAME[60:61])
    assert len(set(model.predict(FRAME[:3], cannot_link=[(0, 1, 2)]))) == 3
    with pytest.raises(InfeasibleConstraintsError):
        model.predict(FRAME[:4], cannot_link=[(0, 1, 2), (0, 3), (1, 3), (2, 3)])
    assert (clone(model).fit_predict(FRAME, must_link=[(0, 60)]) == model.labels_).all()


@each_kind
def test_constraints_are_routed_through_pipelines_and_folds(kind):
    pipeline = make_pipeline(StandardScaler(), RCA(), kind(3, random_state=0))
    links, split = Constraints(150, must_link=[(20, 149)]), [(np.arange(20, 150), np.arange(20))]
    with sklearn.config_context(enable_metadata_routing=True):
        options = {"cv": split, "scoring": lambda *_: 0, "return_estimator": True}
        fold = cross_validate(pipeline, FRAME, params={"constraints": links}, **options)
    labels = fold["estimator"][0][-1].labels_
    assert labels[0] == labels[-1]


@each_kind
def test_ctrl_c_and_the_time_limit_leave_valid_labels(kind):
    def interrupt(step):
        raise KeyboardInterrupt

    links = {"must_link": [(0, 60)], "cannot_link": [(1, 2)]}
    model = kind(3, verbose=interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(FRAME, **links)
    late = kind(3, time_limit=1e-9).fit(FRAME, **links)
    assert (model.stop_reason_, late.stop_reason_) == ("interrupted", "time_limit")
    assert keeps(model.labels_, **links)
    assert keeps(late.labels_, **links)
