import numpy as np
import pytest

from linkmeans import Problem, Result


@pytest.fixture
def clustering():
    """Makes a problem and the result with the given labels."""

    def clustering(X, labels, n_clusters=None, **arguments):
        problem = Problem(X, n_clusters or max(labels) + 1, **arguments)
        fields = {"method": "given", "stop_reason": "converged", "history": [], "seconds": 0.0}
        return problem, Result.of(problem, np.array(labels), **fields)

    return clustering
