"""The oracle's contract, and the parts of Framework 1 together."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_blobs, make_circles

from linkmeans import Constraints, ExemplarClustering, InfeasibleConstraintsError, Problem, solve
from linkmeans.algorithms.exemplars import coherence, inner_methods
from linkmeans.validation import matched_accuracy

IRIS, SPECIES = load_iris(return_X_y=True)
NAMES = np.array(["setosa", "versicolor", "virginica"])[SPECIES]


class Oracle:
    def __init__(self, labels=NAMES):
        self.labels, self.asked = labels, []

    def __call__(self, rows):
        self.asked += rows.tolist()
        return self.labels[rows]


def fit(oracle=None, links=None, **parameters):
    model = ExemplarClustering(**{"n_clusters": 3, "random_state": 0, **parameters})
    return model.fit(IRIS, oracle=oracle or Oracle(), **links or {})


@pytest.mark.parametrize("selector", ["k-centroid", "affinity", "density-peaks"])
@pytest.mark.parametrize(("budget", "rounds", "most"), [(0.05, 1, 8), (0.14, 4, 21), (2, 5, 2)])
def test_the_oracle_is_asked_within_budget_and_never_twice(selector, budget, rounds, most):
    oracle, known = Oracle(), np.where(np.arange(150) % 25 == 0, NAMES, None)
    options = {"selector": selector, "budget": budget, "rounds": rounds, "method": "em"}
    model = fit(oracle, {"partial_labels": known}, **options)
    assert 0 < len(set(oracle.asked)) == len(oracle.asked) <= most
    assert len(oracle.asked) == most or selector == "affinity"
    assert all(row % 25 for row in oracle.asked)
    assert model.exemplars_.tolist() == oracle.asked
    assert model.exemplar_labels_.tolist() == NAMES[oracle.asked].tolist()


@pytest.mark.parametrize(
    "method", ["em", "k-means", "cop", "fuzzy", "search", "discriminant", "forest"]
)
@pytest.mark.parametrize("radius", [0, 0.1])
def test_every_method_keeps_the_answers_and_the_users_links(method, radius):
    links = {"must_link": [(3, 70)], "cannot_link": [(4, 5)]}
    model = fit(links=links, method=method, radius=radius, budget=15)
    named = np.array(model.cluster_names_)[model.labels_]
    assert (model.result_.method, model.method_) == ("exemplar", method)
    assert named[model.exemplars_].tolist() == model.exemplar_labels_.tolist()
    assert (named[3] == named[70], named[4] == named[5]) == (True, False)
    assert np.mean(named == NAMES) > 0.8
    assert np.mean(model.predict(IRIS) == model.labels_) > 0.8


def test_the_default_follows_the_data():
    model = fit()
    assert model.method_ == "em"
    assert matched_accuracy(SPECIES, model.labels_) > 0.95
    X, ring = make_circles(300, noise=0.05, factor=0.6, random_state=0)
    model = ExemplarClustering(2, 0.2, random_state=0).fit(X, oracle=Oracle(ring))
    assert (
        model.method_ == "forest" == max(model.validation_scores_, key=model.validation_scores_.get)
    )
    assert matched_accuracy(ring, model.labels_) > 0.9


def test_a_class_that_no_exemplar_names_still_gets_its_cluster():
    X, blob = make_blobs(150, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    model = ExemplarClustering(3, 9, random_state=0).fit(X, oracle=Oracle(blob - 1))
    assert matched_accuracy(blob, model.labels_) == 1
    assert set(model.cluster_names_) == {None, 0, 1}
    with pytest.warns(UserWarning, match="name 2 classes"):
        model.set_params(method="discriminant").fit(X, oracle=Oracle(blob - 1))


def test_more_labels_than_clusters_fail_without_losing_the_answers():
    model, oracle = ExemplarClustering(2, random_state=0), Oracle()
    with pytest.raises(InfeasibleConstraintsError, match="different labels"):
        model.fit(IRIS, oracle=oracle)
    assert model.exemplar_labels_.tolist() == NAMES[oracle.asked].tolist()
    fits = [fit(n_clusters=2, coherence=1, random_state=seed) for seed in range(5)]
    for merged in fits:
        assert [kind for *_, kind in merged.dropped_links_] == ["cannot"]
    # So few exemplars merge the wrong two species at about one seed in ten.
    assert np.median([matched_accuracy(SPECIES > 0, merged.labels_) for merged in fits]) == 1


def test_conflicts_are_an_error_before_any_question_or_else_dropped_or_softened():
    oracle, links = Oracle(), {"must_link": [(0, 1), (1, 149)], "cannot_link": [(0, 149)]}
    with pytest.raises(InfeasibleConstraintsError):
        fit(oracle, links)
    assert not oracle.asked
    assert fit(links=links, coherence=1, method="em").dropped_links_ == [(1, 149, "must")]
    lenient = fit(links=links, coherence=0.5, method="em")
    assert (lenient.dropped_links_, lenient.broken_soft_links_) == ([], [(1, 149, "must", 1.0)])


@pytest.mark.parametrize(
    ("parameters", "links", "cause"),
    [
        ({"method": "cop"}, {"soft_must_link": [(0, 1, 1.0)]}, "soft links"),
        ({"method": "cop", "coherence": 0.5}, {}, "links soft"),
        ({}, {"cannot_link": list(combinations(range(4), 2))}, "all cannot-linked"),
        ({"coherence": 1}, {"soft_must_link": [(0, 1, 1e300)]}, "soft link"),
        ({}, {"partial_labels": np.arange(150) % 4}, "different labels"),
    ],
)
def test_what_must_be_refused_is_refused_before_any_question(parameters, links, cause):
    oracle = Oracle()
    with pytest.raises(ValueError, match=cause):
        fit(oracle, links, **parameters)
    assert not oracle.asked


def test_too_many_columns_for_em_are_refused_before_any_question():
    oracle, X = Oracle(), np.random.default_rng(0).normal(size=(20, 10_001))
    with pytest.raises(ValueError, match=r'above the limit.*Use the method "auto"'):
        ExemplarClustering(3, method="em").fit(X, oracle=oracle)
    assert not oracle.asked


@pytest.mark.parametrize("reply", [pd.Series.sort_index, lambda s: s.reset_index(drop=True)])
def test_a_series_from_the_oracle_reaches_the_rows_that_were_asked(reply):
    frame = pd.DataFrame(IRIS, index=np.arange(1150, 1000, -1))
    names = pd.Series(NAMES, frame.index)
    model = ExemplarClustering(3, method="em", random_state=0)
    model.fit(frame, oracle=lambda rows: reply(names.iloc[rows]))
    assert model.exemplar_labels_.tolist() == NAMES[model.exemplars_].tolist()


def test_a_fresh_series_follows_the_questions_even_if_they_cover_all_rows():
    frame, names = pd.DataFrame(IRIS[::10]), NAMES[::10]
    model = ExemplarClustering(3, budget=1.0, method="em", random_state=0)
    model.fit(frame, oracle=lambda rows: pd.Series(names[rows]))
    assert model.exemplar_labels_.tolist() == names[model.exemplars_].tolist()


@pytest.mark.parametrize("oracle", [None, Oracle()])
def test_a_clash_names_rows_by_the_labels_of_the_index(oracle):
    frame = pd.DataFrame(IRIS, index=[f"pot {row}" for row in range(150)])
    links = Constraints(frame.index[::-1], must_link=[("pot 3", "pot 70")])
    labels = pd.Series({"pot 3": "setosa", "pot 70": "versicolor"})
    with pytest.raises(
        InfeasibleConstraintsError, match=r"must-link rows: \(pot \d+, pot"
    ) as error:
        ExemplarClustering(3).fit(frame, oracle=oracle, constraints=links, partial_labels=labels)
    assert error.value.rows == [3, 70]


def test_contradictory_links_can_be_named_by_label():
    frame = pd.DataFrame(IRIS, index=np.arange(1000, 1150))
    must = Constraints(frame.index, must_link=[(1000, 1001), (1001, 1149)])
    model = ExemplarClustering(3, coherence=1, random_state=0)
    model.fit(frame, constraints=must, cannot_link=[(1000, 1149)])
    assert model.dropped_links_ == [(1, 149, "must")]
    kept = model.problem(frame).constraints
    assert (kept.must_link.tolist(), kept.cannot_link.tolist()) == ([[0, 1]], [[0, 149]])


@pytest.mark.parametrize("rows", [np.arange(150), np.arange(150)[::-1], np.arange(1, 150, 3)])
def test_labels_inside_constraints_count_as_labels(rows):
    frame = pd.DataFrame(IRIS)
    labels = pd.Series(np.where(np.arange(150) % 10 == 0, NAMES, None))
    known = Constraints(frame.index, partial_labels=labels)
    if len(rows) < 150:
        known = known[rows]
    fits = [
        ExemplarClustering(3, method="forest", random_state=0).fit(
            frame.iloc[rows], oracle=lambda asked: NAMES[rows][asked], **given
        )
        for given in ({"partial_labels": labels}, {"constraints": known})
    ]
    by_keyword, inside = (fit.result_.constraints.closure_of.tolist() for fit in fits)
    assert inside == by_keyword
    assert fits[1].exemplars_.tolist() == fits[0].exemplars_.tolist()


def test_solve_learns_from_the_problems_labels_and_other_results_keep_no_class_names():
    problem = Problem(IRIS, 3, partial_labels=np.where(np.arange(150) % 10 == 0, NAMES, None))
    result = solve(problem, "exemplar", inner_method="discriminant", random_state=0)
    assert sorted(result.model.cluster_names) == sorted(set(NAMES))
    assert NAMES[0].encode() not in pickle.dumps(solve(problem, "cop"))


@pytest.mark.parametrize(("d", "k"), [(400, 3), (6, 120)], ids=["wide", "many clusters"])
def test_k_means_stands_for_em_where_covariances_would_be_vast(d, k):
    rng = np.random.default_rng(0)
    y = np.arange(360) % k
    X = 30 * rng.normal(size=(k, d))[y] + rng.normal(size=(360, d))
    model = ExemplarClustering(k, random_state=0)
    model.fit(X, partial_labels=np.where(np.arange(360) < 2 * k, y, -1))
    assert set(model.validation_scores_) == {"k-means", "discriminant", "forest"}
    assert matched_accuracy(y, model.labels_) == matched_accuracy(y, model.predict(X)) == 1


def test_solve_drops_links_only_with_a_coherence():
    problem = Problem(IRIS, 3, must_link=[(0, 1), (1, 149)])
    with pytest.raises(ValueError, match="needs a coherence"):
        solve(problem, "exemplar", conflicting_cannot_link=[(0, 149)])
    result = solve(problem, "exemplar", conflicting_cannot_link=[(0, 149)], coherence=1)
    assert (result.model.dropped_links, result.figures["dropped_links"]) == ([(1, 149, "must")], 1)


@pytest.mark.parametrize(
    ("method", "centres"),
    [("em", "means_"), ("fuzzy", "cluster_centers_"), ("cop", "cluster_centers_")],
)
def test_the_inner_estimator_is_a_fitted_model_of_the_standardised_columns(method, centres):
    model = fit(method=method)
    standardised = (IRIS - IRIS.mean(axis=0)) / IRIS.std(axis=0)
    inner = model.estimator_
    assert inner.predict(standardised).tolist() == model.predict(IRIS).tolist()
    assert inner.labels_.tolist() == model.labels_.tolist()
    assert np.abs(getattr(inner, centres)).max() < 2
    assert inner.problem(standardised).broken(inner.labels_) == []


def test_ctrl_c_in_the_removal_of_conflicts_stores_no_foreign_clustering(monkeypatch):
    def interrupted_search(problem, monitor, rng, **options):
        monitor.result("search", problem, np.zeros(problem.n_rows, int), "interrupted")

    monkeypatch.setattr(coherence, "search", interrupted_search)
    model = ExemplarClustering(3, coherence=1)
    with pytest.raises(KeyboardInterrupt):
        model.fit(IRIS, must_link=[(0, 1)], cannot_link=[(0, 1)])
    assert not hasattr(model, "labels_")


def test_ctrl_c_during_validation_still_leaves_a_clustering(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(inner_methods, "cross_validate", interrupt)
    model = ExemplarClustering(3, random_state=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(IRIS, oracle=Oracle())
    assert (model.stop_reason_, model.method_) == ("interrupted", "discriminant")
    assert matched_accuracy(SPECIES, model.labels_) > 0.7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"budget": 7.5}, "budget"),
        ({"budget": 0}, "budget"),
        ({"selector": "best"}, "selector"),
        ({"neighbours": "nmi"}, "without a radius"),
        ({"oracle": lambda rows: [0]}, "a label for each"),
        ({"oracle": lambda rows: [None] * len(rows), "method": "forest"}, "needs labels"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit(**arguments)
