"""A session answers for its model as it now stands."""

import itertools
import math

import numpy as np
import pyomo.environ as pyo
import pytest

from linkmeans.models.solver import SolverError
from tests.backends import each_solver_and_vendor, need


def knapsack():
    """The best is x = (0, 1, 1), which is worth 9."""
    model = pyo.ConcreteModel()
    x = model.x = pyo.Var(range(3), domain=pyo.Binary, bounds=(0, 2))
    model.room = pyo.Param(initialize=6, mutable=True)
    model.price = pyo.Param(initialize=2, mutable=True)
    model.most = pyo.Param(initialize=math.inf, mutable=True)
    model.bonus = pyo.Expression(expr=0)
    model.filler = pyo.Expression(expr=0)
    model.fits = pyo.Constraint(expr=4 * x[0] + 2 * x[1] + 3 * x[2] + model.filler <= model.room)
    model.some = pyo.Constraint(expr=(1, x[0] + x[1] + x[2], model.most))
    model.more = pyo.ConstraintList()
    worth = model.price * x[0] + 4 * x[1] + 5 * x[2] + model.bonus
    model.worth = pyo.Objective(expr=worth, sense=pyo.maximize)
    return model


def add_variable(model):
    if model.component("extra") is None:
        model.extra = pyo.Var(domain=pyo.Binary)
        model.worth.expr = model.worth.expr + 7 * model.extra


def replace_objective(model):
    model.del_component("worth")
    model.worth = pyo.Objective(expr=model.x[0] - 3 * model.x[2])


CHANGES = {
    "fix": lambda m: m.x[0].fix(1),
    "fix another": lambda m: m.x[2].fix(0),
    "lower bound": lambda m: m.x[0].setlb(1),
    "upper bound": lambda m: m.x[1].setub(0),
    "domain": lambda m: setattr(m.x[2], "domain", pyo.Integers),
    "new constraint": lambda m: m.more.add(m.x[1] + m.x[2] <= 1),
    "deactivated constraint": lambda m: m.fits.deactivate(),
    "edited constraint": lambda m: m.fits.set_value(m.x[0] + 5 * m.x[1] + m.x[2] <= 2),
    "new variable": add_variable,
    "objective": lambda m: m.worth.set_value(m.x[0] + m.x[1]),
    "new objective": replace_objective,
    "sense": lambda m: m.worth.set_sense(pyo.minimize),
    "param in a constraint": lambda m: m.room.set_value(2),
    "param that was infinite": lambda m: m.most.set_value(1),
    "param in the objective": lambda m: m.price.set_value(20),
    "named expression in a constraint": lambda m: m.filler.set_value(3 * m.x[2]),
    "named expression in the objective": lambda m: m.bonus.set_value(9 * m.x[0] + 1),
}
UNDOINGS = {
    "unfix": lambda m: m.x.unfix(),
    "removed constraints": lambda m: m.more.clear(),
    "activated constraint": lambda m: m.fits.activate(),
}


def enumerated_optimum(model):
    model = model.clone()
    free = [v for v in model.component_data_objects(pyo.Var) if not v.fixed]
    constraints = list(model.component_data_objects(pyo.Constraint, active=True))
    values = []
    for point in itertools.product(*(range(v.lb, v.ub + 1) for v in free)):
        for variable, value in zip(free, point, strict=True):
            variable.set_value(value)
        if all(constraint.slack() >= 0 for constraint in constraints):
            values.append(pyo.value(model.worth))
    return (min if model.worth.is_minimizing() else max)(values, default=None)


def assert_solved(session):
    expected, solution = enumerated_optimum(session.model), session.solve()
    if expected is None:
        assert solution.status == "infeasible"
    else:
        assert (solution.status, solution.value) == ("optimal", pytest.approx(expected))
        assert pyo.value(session.model.worth) == pytest.approx(expected)
        assert solution.bound in (None, pytest.approx(expected))


@each_solver_and_vendor
def test_each_kind_of_change_is_seen(solver):
    backend = need(solver)
    for name, change in CHANGES.items():
        session = backend.open(knapsack())
        assert session.solve().value == pytest.approx(9)
        change(session.model)
        assert enumerated_optimum(session.model) != 9, name
        assert_solved(session)


@each_solver_and_vendor
def test_changes_pile_up_and_are_undone(solver):
    backend, steps = need(solver), [*CHANGES.values(), *UNDOINGS.values(), *UNDOINGS.values()]
    for seed in range(2):
        session = backend.open(knapsack())
        for step in np.random.default_rng(seed).permutation(steps):
            step(session.model)
            assert_solved(session)


@each_solver_and_vendor
def test_an_incremental_session_sees_params_and_new_constraints(solver):
    session = need(solver).open(knapsack(), incremental=True)
    assert_solved(session)
    for name in ("new constraint", "param in the objective", "param in a constraint"):
        CHANGES[name](session.model)
        assert_solved(session)
    session.model.another = pyo.Constraint(expr=session.model.x[1] == 0)
    assert_solved(session)


def test_a_coefficient_that_highs_would_drop_with_all_constraints_is_refused():
    session = need("highs").open(knapsack())
    session.model.more.add(1e16 * session.model.x[0] <= 1)
    with pytest.raises(SolverError, match="did not take the model"):
        session.solve()


@each_solver_and_vendor
@pytest.mark.parametrize("domain", [pyo.Reals, pyo.Integers])
def test_an_unbounded_model_is_not_called_infeasible(solver, domain):
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(2), domain=domain)
    model.floor = pyo.Constraint(expr=model.x[0] + model.x[1] >= 1)
    model.cost = pyo.Objective(expr=model.x[0])
    session = need(solver).open(model)
    with pytest.raises(SolverError):
        session.solve()
    assert model.cost.expr is model.x[0]
    model.contradiction = pyo.Constraint(expr=model.x[0] + model.x[1] <= 0)
    assert session.solve().status == "infeasible"
