"""What users do with sparse rows, beside the same on their dense copy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import normalize

from linkmeans import (
    RCA,
    ConstrainedKMeans,
    GuidedClustering,
    Problem,
    SavedModel,
    choose_k,
    read_files,
    reporting,
    solve,
)
from linkmeans.algorithms.diagnostics.silhouette import silhouette
from linkmeans.validation import adjusted_rand
from tests.texts import topics

COUNTS, TOPIC = topics()
X = normalize(COUNTS)
KNOWN = np.where(np.arange(len(TOPIC)) < 30, TOPIC, -1)


@pytest.fixture(autouse=True)
def nothing_is_made_dense(monkeypatch):
    monkeypatch.setattr("linkmeans.data.matrices.MAX_CELLS_MADE_DENSE", 0)


@pytest.mark.parametrize("rows", [X, COUNTS])
def test_guided_clustering_learns_the_same_from_a_sparse_matrix(rows):
    dense = GuidedClustering(random_state=0).fit(rows.toarray(), partial_labels=KNOWN)
    model = GuidedClustering(random_state=0).fit(rows, partial_labels=KNOWN)
    assert (model.labels_ == dense.labels_).all()
    assert (model.predict(rows) == dense.predict(rows.toarray())).all()
    assert np.allclose(model.column_importances_, dense.column_importances_, atol=1e-6)
    assert model.column_importances_[:15].sum() > 0.5  # the words of the topics
    assert len(pickle.dumps(model.result_.model)) < 8 * X.shape[1] * 16


def test_texts_outside_the_sample_are_labelled_and_asked_about(monkeypatch):
    monkeypatch.setattr("linkmeans.algorithms.guided.sample.SAMPLE_ROWS", 200)
    model = GuidedClustering(3, 20, random_state=0, verbose=lambda step: None)
    model.fit(X, oracle=lambda i, j: TOPIC[i] == TOPIC[j])
    assert adjusted_rand(TOPIC, model.labels_) > 0.9
    assert len(model.next_pairs(X, 5)) == 5
    first, second = model.predict(X, cannot_link=[(0, 3)])[[0, 3]]
    assert first != second


def test_a_saved_guided_model_has_all_columns(tmp_path):
    table = pd.DataFrame(X[:90, :150].toarray()).add_prefix("word")
    table.assign(topic=pd.Series(KNOWN[:30]).map("abc".__getitem__)).to_csv(
        tmp_path / "texts.csv", index=False
    )
    inputs = read_files(tmp_path / "texts.csv", labels="topic", columns=list(table))
    result = solve(inputs.problem(3), "guided", random_state=0)
    assert result.model.rule.columns is not None
    SavedModel.of(inputs, result).save(tmp_path / "model.json")
    labels = SavedModel.load(tmp_path / "model.json").predict(table)
    assert (labels == result.model.rule.labels(inputs.X)).all()


def test_a_cosine_fit_is_explained_without_dense_rows(tmp_path):
    links = {"must_link": [(0, 1), (3, 6)], "cannot_link": [(2, 5)]}
    options = {"effort": 0.05, "random_state": 0}
    choice = choose_k(Problem(COUNTS, 2, metric="cosine"), range(2, 5), **options)
    assert choice.k == 3
    model = ConstrainedKMeans(3, metric="cosine", **options).fit(COUNTS, **links)
    dense = Problem(X.toarray(), 3, **links)
    assert model.inertia_ == pytest.approx(dense.sse(model.labels_))
    width = silhouette(model.problem(COUNTS), model.labels_)
    assert width == pytest.approx(silhouette(dense, model.labels_))
    costs = reporting.link_costs(model, COUNTS)
    assert {cost.rows for cost in costs[:2]} == {(0, 1), (2, 5)}
    table = pd.DataFrame({"topic": TOPIC})
    reporting.write_report(tmp_path / "texts.html", model, COUNTS, table=table, costs=costs)
    assert "mean cosine to the centre" in (tmp_path / "texts.html").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match=r"Unless table= .* needs dense rows"):
        reporting.write_report(tmp_path / "texts.html", model, COUNTS, costs=costs)


def test_a_learned_metric_transforms_sparse_rows():
    few = X[:, :120]
    learner = RCA().fit(few.toarray(), partial_labels=KNOWN)
    many = few[np.arange(3000) % 300]
    assert np.allclose(learner.transform(many), many.toarray() @ learner.components_.T)
