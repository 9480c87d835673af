import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from linkmeans import ConstrainedKMeans, Problem, reporting

figure = pytest.importorskip("matplotlib.figure")

ODD = '<script>alert("$\\x$")</script> 青'


def solved(X, k, **links):
    return Problem(X, k, **links), ConstrainedKMeans(k, random_state=0).fit(X, **links).result_


def test_the_page_is_whole_and_users_text_stays_text(tmp_path):
    X = np.random.default_rng(0).normal(np.repeat([[0, 0, 0], [9, 9, 9]], 10, axis=0))
    problem, result = solved(X, 2, must_link=[(0, 15)], soft_must_link=[(1, 16, 0.01)])
    words = {"title": ODD, "columns": [ODD] * 3, "notes": [ODD], "name": lambda row: f"{ODD}{row}"}
    reporting.write_report(tmp_path / "page.html", problem, result, **words)

    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert not {"script", "link", "a"} & {tag for tag, _ in tags}
    assert {f"{ODD}0  ↔  {ODD}15", f"{ODD}1  ↔  {ODD}16"} <= set(texts)
    images = [re.sub("^data:.*?,", "", given["src"]) for _, given in tags if "src" in given]
    assert len(images) == 3
    for image in images:
        assert ElementTree.fromstring(base64.b64decode(image)).find(".//{*}script") is None


@pytest.mark.parametrize(
    ("X", "k"), [(np.zeros((4, 3)), 2), (np.ones((1, 3)), 1), (np.arange(30.0)[:, None], 12)]
)
def test_plots_of_awkward_data(X, k):
    problem, result = solved(X, k)
    left, middle, right = figure.Figure().subplots(1, 3)
    points = reporting.plot_clusters(problem, result, ax=left).collections[0].get_offsets()
    assert np.isfinite(points).sum() == 2 * len(X)
    scores = reporting.plot_profiles(problem, result, ax=middle).images[0].get_array()
    assert np.isfinite(scores).all()
    assert reporting.plot_convergence(result, ax=right).lines[0].get_ydata()[-1] == result.sse


def test_the_bars_are_the_savings():
    problem, result = solved(np.array([[0.0], [1], [10], [11]]), 2, must_link=[(1, 2)])
    costs = reporting.link_costs(problem, result)
    ax = reporting.plot_link_costs(costs, ax=figure.Figure().add_subplot())
    assert [bar.get_width() for bar in ax.patches] == [pytest.approx(result.sse - 1.0)]
