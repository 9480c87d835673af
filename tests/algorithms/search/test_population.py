import numpy as np

from linkmeans.algorithms.search.population import Individual, admit


def individual(objective, centres):
    unused = np.empty(0)
    return Individual(objective, unused, np.array(centres, float)[:, None], unused, unused)


BEST, MIDDLE, WORST = individual(1, [0, 10]), individual(3, [20, 30]), individual(5, [40, 50])
FULL = [BEST, MIDDLE, WORST]


def test_a_newcomer_replaces_the_individual_that_it_is_most_like():
    variant = individual(2, [31, 21])
    assert admit(FULL, variant, capacity=3) == [BEST, variant, WORST]


def test_a_worse_variant_of_the_best_does_not_crowd_out_the_others():
    assert admit(FULL, individual(2, [1, 11]), capacity=3) == FULL


def test_a_population_with_room_takes_all_but_duplicates():
    variant = individual(2, [1, 11])
    assert admit(FULL, variant, capacity=4) == [BEST, variant, MIDDLE, WORST]
    assert admit(FULL, individual(3 + 1e-12, [30, 20]), capacity=4) == FULL
