import numpy as np
import pytest

from linkmeans.algorithms.diagnostics import typical_rows


@pytest.mark.parametrize("n_metrics", [1, 4])
def test_the_rows_are_those_of_the_definition(clustering, monkeypatch, n_metrics):
    monkeypatch.setattr(typical_rows, "_BATCH_CELLS", 50)
    rng = np.random.default_rng(0)
    labels = rng.choice([0, 1, 3], 60)
    X = rng.normal(1.5 * labels[:, None] - 3, size=(60, 2))
    metrics = np.array([np.diag(rng.uniform(0.1, 3, 2)) for _ in range(n_metrics)])
    problem, result = clustering(X, labels, metric=metrics)
    found = typical_rows.typical_and_borderline(problem, result, np.arange(60))

    def distance(row, cluster):
        offset = X[row] - X[labels == cluster].mean(axis=0)
        return np.sqrt(offset @ metrics[cluster % n_metrics] @ offset)

    assert found[2] == ([], [])
    assert any(rows.borderline for rows in found)
    for cluster in 0, 1, 3:
        rows = [row for _, row in sorted((distance(r, cluster), r) for r in range(60))]
        rows = [row for row in rows if labels[row] == cluster]
        nearest_others = [
            min((distance(r, j) / distance(r, cluster), r, j) for j in {0, 1, 3} - {cluster})
            for r in rows[3:]
        ]
        border = [(row, other) for ratio, row, other in sorted(nearest_others) if ratio < 1.5]
        assert found[cluster] == (rows[:3], border[:3])
