from dataclasses import replace

from linkmeans import Problem, solve
from linkmeans.reporting.summary import facts


def test_the_exact_method_is_not_recommended_to_itself():
    problem = Problem([[0], [1], [9]], 2)
    result = solve(problem, random_state=0)
    assert "the exact method computes" in dict(facts(problem, result))["Gap"]
    assert "no bound was proved" in dict(facts(problem, replace(result, method="exact")))["Gap"]
