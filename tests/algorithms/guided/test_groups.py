"""Groups of rows, from answers that are votes."""

from linkmeans import Constraints
from linkmeans.algorithms.guided.groups import Groups


def test_a_late_wrong_answer_does_not_join_two_classes_that_many_answers_keep_apart():
    evens, odds = range(2, 12, 2), range(3, 12, 2)
    answers = [(0, row, row in evens) for row in (*evens, *odds)]
    answers += [(1, row, True) for row in odds]
    answers += [(0, 12, True), (1, 13, True), (12, 13, True)]
    groups = Groups(Constraints(14), answers, 2)
    assert groups.class_of_row[:12].tolist() == [0, 1] * 6
