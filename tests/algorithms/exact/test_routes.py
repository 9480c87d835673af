import pytest
from sklearn.datasets import load_iris

from linkmeans import ConstrainedKMeans, Interrupted, Problem, solve

X = [[0], [1], [2], [10], [12]]


def test_the_estimator_proves_the_known_optimum_of_iris():
    model = ConstrainedKMeans(3, method="exact", random_state=0).fit(load_iris().data)
    assert (model.status_, model.inertia_) == ("optimal", pytest.approx(78.8514, abs=1e-4))
    assert model.result_.bound_source == "certificate"


def test_the_semidefinite_bound_refuses_soft_links():
    with pytest.raises(ValueError, match="cannot take soft links"):
        solve(Problem(X, 2, soft_must_link=[(0, 1, 1)]), "semidefinite")


@pytest.mark.parametrize(
    ("links", "stage"),
    [
        ({}, "search"),
        ({}, "bound"),
        ({"soft_must_link": [(2, 3, 0.1)]}, "search"),
        ({"soft_must_link": [(2, 3, 0.1)]}, "solver"),
    ],
)
def test_the_result_says_exact_wherever_ctrl_c_comes(links, stage):
    def interrupt(step):
        if step.stage == stage:
            raise KeyboardInterrupt

    problem = Problem(X, 2, cannot_link=[(0, 1)], **links)
    with pytest.raises(Interrupted) as caught:
        solve(problem, "exact", random_state=0, verbose=interrupt)
    result = caught.value.result
    assert (result.method, result.stop_reason) == ("exact", "interrupted")
    assert result.history[-1].stage == stage
