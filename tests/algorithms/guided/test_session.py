"""The session of questions: what it asks, and what it makes of the answers."""

from itertools import combinations, product

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from linkmeans import Problem
from linkmeans.algorithms.guided import sample
from linkmeans.algorithms.guided.session import Session
from linkmeans.validation import sample_pairs

# Six blobs, of which the user wants three classes that k-means would not find.
X, BLOBS = make_blobs(150, centers=[[x, y] for x in (0, 30) for y in (0, 8, 16)], random_state=0)
CLASSES = BLOBS % 3


def ask(session, count, classes=CLASSES):
    for _ in range(count):
        if (pair := session.next_pair()) is None:
            break
        session.answer(*pair, classes[pair[0]] == classes[pair[1]])
    return session


def pairs_of(answers):
    return [frozenset(answer[:2]) for answer in answers]


@pytest.mark.parametrize("find_k", [False, True])
def test_a_few_answers_give_the_users_classes(find_k):
    session = ask(Session(Problem(X, 1 if find_k else 3), find_k=find_k, random_state=0), 25)
    assert session.n_clusters == 3
    assert adjusted_rand_score(CLASSES, session.result().labels) == 1
    assert adjusted_rand_score(CLASSES, session.labels()) == 1
    assert session.doubts() == []


def test_a_resumed_session_asks_nothing_again():
    stored = ask(Session(Problem(X, 3), random_state=0), 12).answers
    resumed = ask(Session(Problem(X, 3), map(tuple, stored), random_state=1), 15)
    assert len(set(pairs_of(resumed.answers))) == 27
    assert adjusted_rand_score(CLASSES, resumed.result().labels) == 1


def test_undo_brings_the_question_back():
    session = ask(Session(Problem(X, 3), random_state=0), 5)
    before, pair = session.answers, session.next_pair()
    session.answer(*pair, None)
    assert session.undo() == (*pair, None)
    assert (session.answers, session.next_pair()) == (before, pair)


def test_batches_can_be_answered_in_any_order():
    answers = []
    for _ in range(3):
        batch = Session(Problem(X, 3), answers, random_state=0).next_pairs(12)
        assert len(batch) == 12
        answers += [(a, b, CLASSES[a] == CLASSES[b]) for a, b in reversed(batch)]
    assert len(set(pairs_of(answers))) == 36
    labels = Session(Problem(X, 3), answers, random_state=0).result().labels
    assert adjusted_rand_score(CLASSES, labels) == 1


def could_be(same, pair, answers, k, n_rows):
    """Whether some labelling, of all that there are, fits the answers and this one."""
    labelings = np.array(list(product(range(k), repeat=n_rows)))
    fits = np.ones(len(labelings), bool)
    for first, second, answer in [*answers, (*pair, same)]:
        fits &= (labelings[:, first] == labelings[:, second]) == answer
    return fits.any()


@pytest.mark.parametrize("seed", range(8))
def test_without_errors_no_question_is_implied_and_the_end_is_the_truth(seed):
    rng, k = np.random.default_rng(seed), 2 + seed % 2
    classes = rng.permutation(np.arange(8) % k)
    links = sample_pairs(classes, seed // 2, seed)
    given = [(*pair, True) for pair in links.must_link]
    given += [(*pair, False) for pair in links.cannot_link]
    problem = Problem(rng.normal(size=(8, 2)), k, **links._asdict())
    session = Session(problem, error_rate=0, random_state=seed)
    while pair := session.next_pair():
        known = given + session.answers
        assert could_be(True, pair, known, k, 8)
        assert could_be(False, pair, known, k, 8)
        session.answer(*pair, classes[pair[0]] == classes[pair[1]])
    assert adjusted_rand_score(classes, session.result().labels) == 1


@pytest.mark.parametrize("k", [2, 4, 7])
def test_right_answers_are_kept_though_the_columns_tell_nothing(k):
    classes = np.random.default_rng(k).integers(k, size=len(X))
    session = ask(Session(Problem(X, k), random_state=0), 50, classes)
    assert session.result().model.doubted_answers == []


@pytest.mark.parametrize("wrong", [0, 1, 3, 6])
def test_a_wrong_answer_is_checked_outvoted_and_listed(wrong):
    session = ask(Session(Problem(X, 3), error_rate=0.1, random_state=0), wrong)
    first, second = session.next_pair()
    session.answer(first, second, CLASSES[first] != CLASSES[second])
    result = ask(session, 35).result()
    assert adjusted_rand_score(CLASSES, result.labels) == 1
    assert result.model.doubted_answers == [session.answers[wrong]]
    assert len(set(pairs_of(session.answers))) == len(session.answers)


def test_contradictions_are_no_error_and_hard_links_outrank_them():
    answers = [(0, 1, True), (1, 2, True), (0, 2, False), (3, 4, True), (4, 3, False), (5, 6, True)]
    session = Session(Problem(X, 3, cannot_link=[(5, 6)]), answers, error_rate=0, random_state=0)
    doubted = ask(session, 5).result().model.doubted_answers
    assert (5, 6, True) in doubted
    assert len(doubted) >= 3


def test_it_refuses_what_the_method_does():
    with pytest.raises(ValueError, match="Guided clustering cannot take"):
        Session(Problem(X, 3, size_max=60))


def test_an_unclear_row_is_left_alone():
    session = Session(Problem(X, 3), random_state=0)
    unclear = session.next_pair()[1]
    for _ in range(30):
        first, second = session.next_pair()
        same = None if unclear in (first, second) else CLASSES[first] == CLASSES[second]
        session.answer(first, second, same)
    assert sum(answer.same is None for answer in session.answers) <= 3
    assert adjusted_rand_score(CLASSES, session.result().labels) == 1


def test_weightless_rows_are_not_asked_about():
    weights = np.arange(len(X)) % 2
    session = ask(Session(Problem(X, 3, sample_weight=weights), random_state=0), 15)
    assert all(weights[[first, second]].all() for first, second, _ in session.answers)


@pytest.mark.parametrize("order", [range(6), (0, 1, 2, 4, 5, 3)])
def test_a_class_that_was_founded_twice_is_merged(order):
    firsts = [np.flatnonzero(blob == BLOBS)[:3].tolist() for blob in range(6)]
    answers = [(rows[0], row, True) for rows in map(firsts.__getitem__, order) for row in rows[1:]]
    # Blobs 0 and 3 are taken for one class by the user, but were never compared.
    answers += [
        (firsts[a][0], firsts[b][0], False)
        for a, b in combinations(range(6), 2)
        if (a, b) != (0, 3)
    ]
    labels = Session(Problem(X, 5), answers, random_state=0).result().labels
    assert adjusted_rand_score(np.where(BLOBS == 3, 0, BLOBS), labels) == 1


def test_an_answer_about_a_row_beyond_the_sample_is_taken(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 60)
    session = ask(Session(Problem(X, 3), random_state=0), 20)
    for row in range(1, 6):
        session.answer(0, row, CLASSES[0] == CLASSES[row])
    assert adjusted_rand_score(CLASSES, ask(session, 5).labels()) == 1
