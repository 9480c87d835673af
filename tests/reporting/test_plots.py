import numpy as np
import pandas as pd
import pytest

from linkmeans import ConstrainedGaussianMixture, ConstrainedKMeans, Problem, choose_k, reporting

figure = pytest.importorskip("matplotlib.figure")


def axes():
    return figure.Figure().add_subplot()


def fit(X, k, **links):
    return ConstrainedKMeans(k, random_state=0).fit(X, **links)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("X", "k"), [(np.zeros((4, 3)), 2), (np.ones((1, 3)), 1), (np.arange(30.0)[:, None], 12)]
)
def test_plots_of_awkward_data(X, k):
    model = fit(X, k)
    points = reporting.plot_clusters(model, X, ax=axes()).collections[0].get_offsets()
    assert np.isfinite(points).sum() == 2 * len(X)
    assert np.isfinite(reporting.plot_profiles(model, X, ax=axes()).images[0].get_array()).all()
    for fitted in model, model.result_:
        line = reporting.plot_convergence(fitted, ax=axes()).lines[0]
        assert line.get_ydata()[-1] == model.inertia_


def test_an_outlier_neither_pales_the_colours_nor_squeezes_the_rows():
    X = np.random.default_rng(0).normal(np.repeat([[0, 0, 0], [9, 9, 9]], 30, axis=0))
    X[0] = 1e5
    model = fit(X, 3)
    image = reporting.plot_profiles(model, X, ax=axes()).images[0]
    usual = image.get_array()[model.labels_[[1, -1]]]
    assert (np.abs(usual) > 0.9 * image.get_clim()[1]).all()

    ax = reporting.plot_clusters(model, X, ax=axes())
    near, far = (dots.get_offsets() for dots in ax.collections)
    assert (len(near), len(far)) == (59, 1)
    assert np.ptp(near[:, 0]) > 0.7 * np.ptp(ax.get_xlim())


def test_two_columns_are_drawn_in_the_units_of_the_table():
    table = pd.DataFrame({"mass": [100.0, 110, 900, 910], "length": [1.0, 2, 8, 9]})
    X = (table - table.mean()) / table.std()
    ax = reporting.plot_clusters(fit(X, 2), X, table=table[::-1], ax=axes())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("mass", "length")
    assert ax.collections[0].get_offsets().tolist() == table.to_numpy().tolist()


def test_a_mixture_does_not_call_its_objective_an_sse():
    X = np.random.default_rng(0).normal(np.repeat([[0, 0], [9, 9]], 10, axis=0))
    model = ConstrainedGaussianMixture(2, random_state=0).fit(X)
    assert "own objective" in reporting.plot_convergence(model, ax=axes()).get_ylabel()


def test_the_bars_are_the_savings():
    X = [[0.0], [1], [10], [11]]
    model = fit(X, 2, must_link=[(1, 2)])
    ax = reporting.plot_link_costs(reporting.link_costs(model, X), ax=axes())
    assert [bar.get_width() for bar in ax.patches] == [pytest.approx(model.inertia_ - 1.0)]


def test_the_evidence_on_k_marks_what_is_impossible():
    problem = Problem([[0], [1], [10], [11], [20], [21]], 4, cannot_link=[(0, 2, 4)])
    choice = choose_k(problem, [2, 3, 4], random_state=0)
    ax = reporting.plot_k_choice(choice, ax=axes())
    assert list(ax.lines[0].get_ydata()[1:]) == [entry.silhouette for entry in choice.evidence[1:]]
    assert {"impossible", "chosen"} <= set(ax.get_legend_handles_labels()[1])
