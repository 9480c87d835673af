"""No builder drops a part of the problem in silence."""

import numpy as np
import pytest

from linkmeans import Problem, models, solve, validation

X = [[0.0], [1], [5], [6]]
LABELS = np.array([0, 0, 1, 1])
BUILDERS = {
    "integer_program": models.integer_program,
    "relaxation": models.relaxation,
    "reduced_relaxation": models.reduced_relaxation,
    "exact_milp": models.exact_milp,
    "triangle_lp": models.triangle_lp,
    "colouring_model": models.colouring_model,
    "cut_lp": lambda problem: models.cut_lp(problem, LABELS),
    "cut_lp_of_run": lambda problem: models.cut_lp_of_run(problem, [(LABELS, 1.0)], 0),
}


class LaterIngredient:
    """A kind of constraint that no model knows: taking the known ones away leaves it whole."""

    def __and__(self, _others):
        return self

    def describe(self):
        return "a curfew"


@pytest.mark.parametrize("name", BUILDERS)
def test_every_builder_refuses_a_later_kind_of_constraint(name, monkeypatch):
    problem = Problem(X, 2)
    BUILDERS[name](problem)
    monkeypatch.setattr(Problem, "ingredients", LaterIngredient())
    with pytest.raises(ValueError, match="cannot take a curfew"):
        BUILDERS[name](problem)


def test_enumeration_and_the_verifier_refuse_it_too(monkeypatch):
    problem = Problem(X, 2)
    certificate = solve(problem, "exact").certificate
    monkeypatch.setattr(Problem, "ingredients", LaterIngredient())
    with pytest.raises(ValueError, match="cannot take a curfew"):
        validation.enumerate_optimum(problem)
    with pytest.raises(validation.InvalidCertificateError, match="cannot cover a curfew"):
        validation.verify_certificate(problem, certificate)


@pytest.mark.parametrize("name", ["triangle_lp", "cut_lp", "cut_lp_of_run"])
def test_the_lps_refuse_soft_links(name):
    with pytest.raises(ValueError, match=r"cannot take soft links\. Use the exact MILP"):
        BUILDERS[name](Problem(X, 2, soft_must_link=[(0, 1, 1.0)]))


def test_the_triangle_lp_refuses_a_metric_for_each_cluster():
    with pytest.raises(ValueError, match="cannot take a metric for each cluster"):
        models.triangle_lp(Problem(X, 2, metric=[[[1.0]], [[4.0]]]))
