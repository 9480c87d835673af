import re

import numpy as np
import pytest

from linkmeans import InfeasibleConstraintsError, read_files, solve
from linkmeans.data.io.labels_file import read_labels


@pytest.fixture
def read(tmp_path):
    def read(hours=(2.5, 1, 3, 0, 900, 700), **options):
        lines = [f"{row * 1.5},{row % 2 + 0.5},{load}" for row, load in enumerate(hours)]
        (tmp_path / "jobs.csv").write_text("\n".join(["east,north,hours", *lines]))
        return read_files(tmp_path / "jobs.csv", **{"load": "hours"} | options)

    return read


def test_the_load_is_clustered_on_only_if_asked(read):
    assert read().columns == ["east", "north"]
    assert read(use="hours").columns == ["east", "north", "hours"]
    assert read(use="hours").problem(2).sample_load.tolist() == [2.5, 1, 3, 0, 900, 700]


@pytest.mark.parametrize(
    ("cell", "cause"), [("", "is empty"), ("lots", "not a number"), (-2, "load -2 is negative")]
)
def test_a_faulty_load_is_named_by_its_cell(read, cell, cause):
    with pytest.raises(ValueError, match=f"row 4.*hours.*{cause}"):
        read([1, 2, cell, 4, 5, 6])


@pytest.mark.parametrize(
    ("given", "upper"),
    [
        ("1200", [1200, 1200]),
        ("900,800", [900, 800]),  # 900800 is far beyond the total
        ("1, 1700", [1, 1700]),
        ("inf,5.5", [np.inf, 5.5]),
        ([1, 1700], [1, 1700]),
        (1200, [1200, 1200]),
    ],
)
def test_a_limit_is_one_number_or_a_list(read, given, upper):
    assert read(size_max=given).problem(2).sizes.upper.tolist() == upper


@pytest.mark.parametrize(
    ("options", "k", "message"),
    [
        ({"size_max": "1,000"}, 2, "Write 1000 without a comma"),
        ({"size_max": "1,200"}, 3, "has 2 numbers, but k is 3.*If you mean 1200"),
        ({"size_min": "1,200"}, 2, 'Write 1200 for one, or "1, 200"'),
        ({"size_min": "-3"}, 2, "--size-min takes a number"),
        ({"size_min": "9", "size_max": "8,2000"}, 2, "--size-min 9 is above --size-max 8,2000"),
        ({"size_min": "9", "balance": 5}, 2, "either --balance or"),
    ],
)
def test_a_doubtful_limit_is_refused(read, options, k, message):
    with pytest.raises(ValueError, match=message):
        read(**options).problem(k)


def test_impossible_limits_are_explained_in_the_words_of_the_options(read):
    inputs = read(balance=5)
    with pytest.raises(InfeasibleConstraintsError) as clash:
        inputs.problem(2)
    text = inputs.describe(clash.value)
    assert "--balance 5 stands for --size-min 763.0875 --size-max 843.4125" in text
    assert "size_m" not in text


def test_limits_that_would_do_can_be_pasted(read):
    inputs = read([4, 4, 4, 4, 4, 1], size_max="10,11")
    with pytest.raises(InfeasibleConstraintsError) as clash:
        solve(inputs.problem(2))
    (offer,) = re.findall(r'--size-max "(.*)" would do', inputs.describe(clash.value))
    assert solve(read([4, 4, 4, 4, 4, 1], size_max=offer).problem(2)).status == "feasible"


def test_labels_keep_their_numbers_where_each_cluster_has_its_own_limit(read, tmp_path):
    inputs, file = read(size_max="9,0,2000"), tmp_path / "labels.csv"
    file.write_text("cluster\n2\n0\n0\n0\n2\n2\n")
    assert read_labels(file, inputs).tolist() == [2, 0, 0, 0, 2, 2]
    file.write_text("cluster\n3\n1\n1\n2\n3\n3\n")
    with pytest.raises(ValueError, match="from 0 to 2"):
        read_labels(file, inputs)
