"""GuidedClustering: what it learns, what it asks, and how it ends."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from linkmeans import (
    ConstrainedKMeans,
    Constraints,
    ExemplarClustering,
    GuidedClustering,
    InfeasibleConstraintsError,
    Interrupted,
)
from linkmeans.algorithms.guided import clustering, sample, session
from linkmeans.data.deadline import Deadline
from linkmeans.validation import sample_pairs
from tests.oracles import keeps, tiny_arguments, valid_labelings

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def stripes(n_rows, seed=0):
    """Three classes in the second column. The first has two blobs, which k-means prefers."""
    rng = np.random.default_rng(seed)
    classes = np.arange(n_rows) % 3
    X = rng.normal(size=(n_rows, 4))
    X[:, 0] += 20 * rng.integers(2, size=n_rows)
    X[:, 1] = classes + rng.normal(0, 0.1, n_rows)
    return X, classes


X, CLASSES = stripes(180)


def oracle_of(classes):
    return lambda i, j: classes[i] == classes[j]


def score(model, classes=CLASSES):
    return adjusted_rand_score(classes, model.labels_)


@pytest.fixture(scope="module")
def asked():
    return GuidedClustering(max_questions=30, random_state=0).fit(X, oracle=oracle_of(CLASSES))


def test_questions_find_the_classes_and_their_number(asked):
    assert score(ConstrainedKMeans(3, random_state=0).fit(X)) < 0.1
    assert (asked.n_clusters_, len(asked.answers_), asked.doubted_answers_) == (3, 30, [])
    assert score(asked) > 0.95


def test_it_reports_what_it_learned(asked):
    assert asked.column_importances_[1] > 0.8
    assert asked.column_importances_.sum() == pytest.approx(1)
    assert sum(asked.model_weights_.values()) == pytest.approx(1)
    assert asked.held_out_.accuracy > 0.8


def test_new_rows_are_predicted_by_a_model_without_rows(asked):
    new, classes = stripes(300, seed=1)
    stored = pickle.dumps(asked)
    assert not any(value.tobytes() in stored for value in X.ravel())
    predicted = pickle.loads(stored).predict(new)
    assert np.mean(predicted == asked.labels_[classes]) > 0.95


def test_random_pairs_are_learned_from_and_kept():
    links = sample_pairs(CLASSES, 80, 0)._asdict()
    model = GuidedClustering(3, random_state=0).fit(X, **links)
    assert keeps(model.labels_, **links)
    assert score(model) > 0.95
    assert model.held_out_.accuracy > 0.9 > model.held_out_.baseline


def test_must_links_alone_do_not_merge_the_clusters():
    links = sample_pairs(CLASSES, 120, 0).must_link
    assert score(GuidedClustering(3, random_state=0).fit(X, must_link=links)) > 0.9


def test_soft_links_teach_though_some_are_wrong():
    must, cannot = (
        np.column_stack([pairs, np.full(len(pairs), 2)]) for pairs in sample_pairs(CLASSES, 150, 0)
    )
    model = GuidedClustering(3, random_state=0)
    model.fit(X, soft_must_link=np.vstack([must, cannot[:5]]), soft_cannot_link=cannot[5:])
    assert score(model) > 0.95
    assert len(model.broken_soft_links_) >= 4


def test_links_without_a_pattern_are_not_claimed_to_be_predictable():
    links = sample_pairs(np.random.default_rng(1).integers(2, size=len(X)), 60, 0)._asdict()
    assert GuidedClustering(2, random_state=0).fit(X, **links).held_out_.accuracy < 0.7


def test_a_few_labels_follow_rings():
    rings, classes = make_circles(300, noise=0.04, factor=0.4, random_state=0)
    labels = np.where(np.arange(300) < 14, classes, -1)
    model = GuidedClustering(random_state=0).fit(rings, partial_labels=labels)
    assert adjusted_rand_score(classes, model.predict(rings)) > 0.95
    assert model.held_out_.baseline == 0.5


def test_exemplars_can_use_the_same_blend():
    model = ExemplarClustering(3, 18, method="guided", random_state=0)
    model.fit(X, oracle=CLASSES.__getitem__)
    assert np.mean(np.array(model.cluster_names_)[model.predict(X)] == CLASSES) > 0.95


@pytest.mark.parametrize("links", [{}, {"must_link": [(0, 1)], "cannot_link": [(3, 6)]}])
def test_with_nothing_to_learn_from_it_is_the_search(links):
    model = GuidedClustering(4, random_state=3).fit(X, **links)
    searched = ConstrainedKMeans(4, random_state=3).fit(X, **links)
    assert model.labels_.tolist() == searched.labels_.tolist()
    assert model.predict(X).tolist() == searched.predict(X).tolist()
    assert (model.held_out_, model.column_importances_) == (None, None)


def test_without_answers_the_data_tells_k_and_links_raise_it():
    blobs = make_blobs(90, centers=[[0, 0], [20, 0], [10, 17]], random_state=0)[0]
    assert GuidedClustering(random_state=0).fit(blobs).n_clusters_ == 3
    all_apart = [(i, j) for i in range(4) for j in range(i)]
    assert GuidedClustering(random_state=0).fit(blobs, cannot_link=all_apart).n_clusters_ >= 4


def test_rows_beyond_the_sample_are_labelled_and_their_links_kept(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 150)
    monkeypatch.setattr(sample, "_MOST_GIVEN_LINKS", 40)
    rows, classes = stripes(900)
    links = sample_pairs(classes, 200, 0)._asdict()
    links["must_link"] = np.vstack([links["must_link"], [898, 899]])  # against the pattern
    model = GuidedClustering(3, 10, random_state=0).fit(rows, oracle=oracle_of(classes), **links)
    assert keeps(model.labels_, **links)
    assert score(model, classes) > 0.9


def test_wide_data_is_reduced():
    rows, classes = make_blobs(120, 150, centers=4, cluster_std=12, random_state=0)
    model = GuidedClustering(2, 12, random_state=0).fit(rows, oracle=oracle_of(classes % 2))
    assert adjusted_rand_score(classes % 2, model.predict(rows)) > 0.9


def test_answers_can_arrive_in_batches():
    model = GuidedClustering(3, random_state=0).fit(X)
    for _ in range(4):
        batch = [(i, j, CLASSES[i] == CLASSES[j]) for i, j in model.next_pairs(X, 12)]
        model.fit(X, answers=model.answers_ + batch)
    assert (model.n_clusters_, len(model.answers_)) == (3, 48)
    assert score(model) > 0.95


def test_the_oracle_gets_positions_whatever_the_index():
    frame = pd.DataFrame(X, index=np.arange(len(X))[::-1] + 1)
    known = Constraints(frame.index, cannot_link=[(1, 2)])
    model = GuidedClustering(3, 25, random_state=0)
    assert score(model.fit(frame, oracle=oracle_of(CLASSES), constraints=known)) > 0.95


def failing_after(count, error):
    given = []

    def oracle(i, j):
        if len(given) == count:
            raise error
        given.append((i, j, CLASSES[i] == CLASSES[j]))
        return given[-1][2]

    return oracle, given


def test_answers_outlive_an_oracle_that_fails():
    oracle, given = failing_after(5, ConnectionError)
    model = GuidedClustering(3, random_state=0)
    with pytest.raises(ConnectionError):
        model.fit(X, oracle=oracle, answers=[(0, 1, False)])
    assert model.answers_ == [(0, 1, False), *given]


@pytest.mark.parametrize("place", [None, (session, "learn"), (clustering, "imitate")])
def test_ctrl_c_keeps_what_the_answers_taught(place, monkeypatch):
    oracle, given = failing_after(25, KeyboardInterrupt)

    def interrupt_once(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    if place is not None:
        monkeypatch.setattr(*place, interrupt_once)
    model = GuidedClustering(3, 100 if place is None else 25, random_state=0)
    with pytest.raises(Interrupted):
        model.fit(X, oracle=oracle)
    assert (model.stop_reason_, model.answers_) == ("interrupted", given)
    assert score(model) > 0.9


@pytest.mark.parametrize("ticks", [1, 30, 300, 3000])
@pytest.mark.parametrize("k", [3, None])
def test_wherever_time_runs_out_the_links_are_kept(ticks, k, monkeypatch):
    readings = iter(range(10**9))
    monkeypatch.setattr(Deadline, "_now", lambda _: next(readings) / 100)
    links = sample_pairs(CLASSES, 20, 0)._asdict()
    model = GuidedClustering(k, time_limit=ticks / 100, random_state=0)
    model.fit(X, oracle=oracle_of(CLASSES), **links)
    assert model.stop_reason_ == "time_limit"
    assert keeps(model.labels_, **links)
    assert next(readings) < ticks + 200


def test_progress_is_reported_and_changes_nothing(asked):
    steps = []
    model = GuidedClustering(max_questions=30, random_state=0, verbose=steps.append)
    assert model.fit(X, oracle=oracle_of(CLASSES)).answers_ == asked.answers_
    assert [step.stage for step in steps][-3:] == ["20 questions", "30 questions", "guided"]


def test_impossible_links_are_refused_before_any_question():
    with pytest.raises(InfeasibleConstraintsError):
        GuidedClustering(2).fit(X, oracle=pytest.fail, cannot_link=[(0, 1), (1, 2), (0, 2)])


@pytest.mark.parametrize(
    ("parameters", "arguments", "cause"),
    [
        ({"error_rate": 0.5}, {}, "below 0.5"),
        ({"max_questions": -1}, {}, "max_questions must be"),
        ({}, {"oracle": CLASSES}, "oracle must be a function"),
        ({}, {"oracle": lambda i, j: "no"}, "must be True .* not 'no'"),
        ({}, {"answers": [(0, 1, -1)]}, "must be True .* not -1"),
        ({}, {"answers": [(0, 1)]}, "Each answer must be"),
        ({}, {"answers": [(4, 4, True)]}, "two different rows"),
        ({}, {"answers": [(0, 180, True)]}, "180"),
    ],
)
def test_bad_input_is_named(parameters, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        GuidedClustering(3, **parameters).fit(X, **arguments)


def test_tiny_problems_and_any_answers_give_valid_labels():
    for seed in range(12):
        links = tiny_arguments(seed, metrics=False, soft=seed % 2, max_rows=6)
        rows, k = links.pop("X"), links.pop("n_clusters")
        if valid_labelings(rows, k, **links):
            rng = np.random.default_rng(seed)
            model = GuidedClustering(k if seed % 3 else None, error_rate=seed % 4 / 10)
            model.set_params(random_state=seed)
            model.fit(rows, oracle=lambda *_, rng=rng: rng.choice([True, False, None]), **links)
            assert keeps(model.labels_, **links)


@pytest.mark.parametrize(
    "rows",
    [
        np.ones((24, 2)),
        X[:2].repeat(12, axis=0),
        X[:24, :1],
        np.eye(24, 200),
        X[:24] * 1e-30 + 1e-20,
    ],
    ids=["identical", "duplicates", "one column", "sparse", "tiny"],
)
def test_awkward_data_follows_the_answers_and_the_pairs(rows):
    classes = CLASSES[:24]
    model = GuidedClustering(3, 10, random_state=0).fit(rows, oracle=oracle_of(classes))
    assert model.doubted_answers_ == []
    links = sample_pairs(classes, 14, 0)._asdict()
    assert keeps(model.fit(rows, **links).labels_, **links)
    assert np.isfinite(model.column_importances_).all()


def test_scikit_learns_checks():
    checks = (f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse"))
    reason = "As in KMeans, the random start differs between weighted and repeated rows."
    check_estimator(
        GuidedClustering(2), expected_failed_checks=dict.fromkeys(checks, reason), on_skip=None
    )
