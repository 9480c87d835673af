"""The session of questions: what it asks, and what it makes of the answers."""

import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from linkmeans import Problem
from linkmeans.algorithms.guided.session import Session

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
