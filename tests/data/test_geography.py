import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import haversine_distances
from sklearn.preprocessing import scale

from linkmeans import ConstrainedKMeans, Problem, choose_k, solve, validation
from linkmeans.data.geography import EARTH_RADIUS, axis_named
from tests.oracles import valid_labelings

DATE_LINE = np.array(
    [[-17, 179.5], [-18, -179.5], [-17.5, 180], [-17, 170], [-18, 171], [-17, 171]]
)
POLE = np.array([[89, 0], [89, 120], [89, -120], [90, 77], [80, 0], [80, 5]])


def geographic(k=2, **parameters):
    return ConstrainedKMeans(k, metric="geographic", random_state=0, **parameters)


def squared_chords(places, others=None):
    arcs = haversine_distances(np.radians(places), None if others is None else np.radians(others))
    return (2 * EARTH_RADIUS * np.sin(arcs / 2)) ** 2


def sse_by_pairs(places, labels):
    clusters = [places[labels == cluster] for cluster in set(labels)]
    return sum(squared_chords(cluster).sum() / (2 * len(cluster)) for cluster in clusters)


@pytest.mark.parametrize("method", ["search", "exact", "tuy", "cop"])
@pytest.mark.parametrize(("places", "first"), [(DATE_LINE, 3), (POLE, 4)])
def test_the_date_line_and_the_pole_part_no_cluster(method, places, first):
    model = geographic(method=method).fit(places)
    assert (model.labels_ == model.labels_[0]).tolist() == [row < first for row in range(6)]
    assert model.inertia_ == pytest.approx(sse_by_pairs(places, model.labels_))
    assert model.predict(places).tolist() == model.labels_.tolist()
    assert model.score(places) == pytest.approx(-model.inertia_)


@pytest.mark.parametrize("seed", range(5))
def test_the_proved_optimum_is_that_of_enumeration(seed):
    places = np.random.default_rng(seed).uniform([-90, -180], [90, 360], (7, 2))
    links = {"must_link": [(0, 1)], "cannot_link": [(2, 3)]}
    best = min(sse_by_pairs(places, labels) for labels in valid_labelings(places, 2, **links))
    model = geographic(method="exact").fit(places, **links)
    assert model.inertia_ == pytest.approx(best)
    proof = validation.verify_certificate(model.problem(places), model.certificate_)
    assert proof.lower_bound == pytest.approx(best, rel=1e-3)
    with pytest.raises(validation.InvalidCertificateError):
        validation.verify_certificate(Problem(places, 2, **links), model.certificate_)


def test_centres_are_places_and_distances_are_kilometres():
    model = geographic().fit(DATE_LINE)
    latitude, longitude = model.cluster_centers_[model.labels_[0]]
    assert (latitude, abs(longitude)) == pytest.approx((-17.5, 180), abs=0.01)
    expected = np.sqrt(squared_chords(DATE_LINE, model.cluster_centers_))
    assert model.transform(DATE_LINE) == pytest.approx(expected, abs=0.5)
    assert (model.metric_, model.n_features_in_) == ("geographic", 2)


@pytest.mark.parametrize("method", ["search", "tuy", "cop"])
def test_starting_centres_are_places(method):
    model = geographic(method=method, init=[[-17, 170], [-17, -179]]).fit(DATE_LINE)
    assert model.labels_.tolist() == [1, 1, 1, 0, 0, 0]
    with pytest.raises(ValueError, match="init: In row 0, the latitude 170"):
        geographic(method=method, init=[[170, -17], [-179, -17]]).fit(DATE_LINE)


def test_variants_of_a_problem_stay_on_the_globe():
    problem = Problem(DATE_LINE, 3, metric="geographic")
    assert problem.replace(n_clusters=2).X.tolist() == problem.X.tolist()
    assert problem.replace(metric="euclidean").X.tolist() == DATE_LINE.tolist()
    choice = choose_k(Problem(DATE_LINE, 2), [2, 3], metric="geographic", random_state=0)
    assert (choice.k, choice.result.sse) == (2, geographic().fit(DATE_LINE).inertia_)


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (DATE_LINE[:, ::-1], "latitude 179.5 is not between -90 and 90. The two columns may be sw"),
        (DATE_LINE * [1, 1000], "longitude 179500 is not between"),
        (np.column_stack([POLE, POLE]), "needs two columns.* has 4"),
        (pd.DataFrame([[2, 48], [5, 45], [3, 40]], columns=["lon", "lat"]), "latitude first"),
        (scale(POLE), "standardized"),
    ],
)
def test_what_is_no_table_of_places_is_refused(X, cause):
    with pytest.raises(ValueError, match=cause):
        geographic().fit(X)


def test_new_rows_names_and_methods_are_checked_too():
    with pytest.raises(ValueError, match="row 1, the latitude 95"):
        geographic().fit(POLE).predict([[0, 0], [95, 0]])
    with pytest.raises(ValueError, match='"geographic", a matrix'):
        ConstrainedKMeans(2, metric="haversine").fit(POLE)
    with pytest.raises(ValueError, match="cannot take a metric"):
        solve(Problem(POLE, 2, metric="geographic"), "fuzzy")


def test_columns_are_known_by_their_words():
    names = ["Lat", "shopLongitude", "long (deg)", "pickup_long", "long haul", "lat/lon", "plate"]
    assert list(map(axis_named, names)) == ["latitude", *["longitude"] * 3, None, None, None]
