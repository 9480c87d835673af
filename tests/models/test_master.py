"""The restricted master problem lies between the bound and the clustering."""

import io

import numpy as np
import pytest

from linkmeans import Problem, models, solve
from linkmeans.data.certificate import Certificate

X = np.random.default_rng(0).random((80, 2))


@pytest.mark.parametrize("limits", [{}, {"size_max": 21}, {"size_max": [10, 25, 25, 25]}])
@pytest.mark.parametrize("integer", [False, True])
def test_its_optimum_is_that_of_the_proof(limits, integer):
    problem = Problem(X, 4, must_link=[(0, 1)], cannot_link=[(2, 3), (4, 5)], **limits)
    result = solve(problem, "exact", random_state=0, gap_tolerance=0.05)
    model = models.restricted_master(problem, result.certificate, integer=integer)
    assert len(model.candidates) > 5
    value = models.Backend().open(model).solve().bound
    assert result.lower_bound <= value <= result.sse * (1 + 1e-9)


def test_a_certificate_from_a_file_is_refused_with_the_reason():
    problem, file = Problem(X, 2), io.BytesIO()
    solve(problem, "exact", random_state=0).certificate.save(file)
    with pytest.raises(ValueError, match="not kept in its file"):
        models.restricted_master(problem, Certificate.load(file))
