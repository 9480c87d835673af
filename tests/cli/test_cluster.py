import functools
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from linkmeans import NoClusteringFoundError
from linkmeans.algorithms.runtime import progress
from linkmeans.algorithms.search import driver
from linkmeans.cli import COMMANDS, main, method_options
from linkmeans.data.io import writing
from tests.oracles import sse_by_definition

ROOT = Path(__file__).parents[2]
X = np.random.default_rng(0).normal(np.repeat([[0, 0], [6, 6], [0, 9]], 6, axis=0)).round(2)
NAMES = [f"jar {row:02}" for row in range(18)]
LINKED = "data.csv -k 3 --id name --constraints links.csv"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    known = ["p", "", "", "", "", "p", "q", "q", "", "", "", "", "r", "", "r", "", "", ""]
    table = pd.DataFrame({"name": NAMES, "u": X[:, 0], "v": X[:, 1], "known": known})
    table.to_csv("data.csv", index=False)

    def run(arguments, links="jar 00,jar 06,must\njar 12,jar 13,cannot\n"):
        Path("links.csv").write_text("a,b,kind,weight\n" + links)
        return CliRunner().invoke(main, ["cluster", *arguments.split()], catch_exceptions=False)

    return run


@pytest.mark.parametrize("method", ["search", "exact", "tuy", "cop", "mixture", "fuzzy", "mpck"])
def test_json_and_file_agree_and_keep_the_links(run, method):
    done = run(f"{LINKED} --method {method} --json --out out.csv")
    assert done.exit_code == 0, done.output
    answer = json.loads(done.stdout)
    labels = answer["labels"]
    assert labels[0] == labels[6]
    assert labels[12] != labels[13]
    assert answer["sse"] == pytest.approx(sse_by_definition(labels, X, 3))
    assert (answer["status"] == "optimal") == (answer["gap"] is not None) == (method == "exact")
    assert (answer["version"], answer["ids"]) == (1, NAMES)
    assert pd.read_csv("out.csv").cluster.tolist() == labels


@pytest.mark.parametrize("method", method_options.OFFERED)
def test_too_few_distinct_rows_give_the_same_one_warning(run, method):
    Path("three.csv").write_text("u,known\n1.5,p\n4.5,q\n9.5,\n" + "1.5,\n4.5,\n9.5,\n" * 9)
    done = run(f"three.csv -k 5 --labels known --method {method}")
    (warning,) = [line for line in done.stderr.splitlines() if "Warning" in line]
    assert done.exit_code == 0
    assert warning.startswith("Warning: The data has fewer distinct rows (3) than clusters (5)")


def test_a_mixture_without_an_iteration_shows_no_likelihood(run):
    assert "Log likelihood" in run(f"{LINKED} --method mixture").stdout
    assert "Log likelihood" not in run(f"{LINKED} --method mixture --time-limit 1e-9").stdout


def test_the_exemplars_method_can_be_set(run):
    done = run("data.csv --labels known --method exemplar --set method=forest --json")
    answer = json.loads(done.stdout)
    assert (answer["method"], answer["chosen_method"]) == ("exemplar", "forest")


def test_the_summary(run):
    text = run("data.csv -k 3 --labels known --method tuy --max-cuts 2").stdout
    for part in "Columns used: u, v", "from 0", "6, 6, 6", "all kept", "Cuts", "feasible", "p in":
        assert part in text


@pytest.mark.parametrize("options", ["--method exemplar", "--metric rca", "--metric mmc"])
def test_learning_from_labels(run, options):
    assert run(f"data.csv --labels known --out out.csv {options}").exit_code == 0
    table = pd.read_csv("out.csv")
    assert "".join(table.cluster_label[[0, 1, 5, 6, 12]]) == "pppqr"
    assert table.cluster.nunique() == 3


def test_a_metric_and_a_start_from_files(run):
    Path("metric").write_text("2 0\n0 0.5\n")
    Path("start").write_text("2\n" * 6 + "0\n" * 6 + "1\n" * 6)
    answer = json.loads(run("data.csv -k 3 --metric metric --init start --json").stdout)
    assert answer["labels"][::6] == [2, 0, 1]
    expected = sse_by_definition(answer["labels"], X, 3, metric=np.diag([2, 0.5]))
    assert answer["sse"] == pytest.approx(expected)


def test_a_certificate_verifies_with_the_same_options(run):
    assert run(f"{LINKED} --standardize --method exact --certificate proof").exit_code == 0
    arguments = f"verify {LINKED} --standardize --certificate proof".split()
    assert CliRunner().invoke(main, arguments).exit_code == 0


def test_broken_soft_links_are_listed(run):
    text = run(LINKED, links="jar 00,jar 06,must,0.01\njar 00,jar 01,must,1\n").stdout
    assert "1 of 2 kept" in text
    assert "links.csv, row 2" in text


def test_a_clash_is_shown_with_ids_and_places(run):
    done = run(LINKED, links="jar 00,jar 06,must\njar 06,jar 03,must\njar 03,jar 00,cannot\n")
    assert done.exit_code == 3
    assert "links.csv, row 4: cannot-link jar 03, jar 00" in done.stderr
    assert "soft" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("data.csv", "-k"),
        ("data.csv -k 19", "only 18 rows"),
        ("absent.csv -k 2", "does not exist"),
        (f"{LINKED} --out data.csv", "also an input"),
        (f"{LINKED} --report ./links.csv", "also an input"),
        (f"{LINKED} --init data.csv --out absent/out.csv", "no folder"),
        (f"{LINKED} --out out.ods", ".xlsx"),
        (f"{LINKED} --certificate proof", "--method exact"),
        (f"{LINKED} --max-cuts 3", "max_cuts"),
        (f"{LINKED} --method mixture --effort 3", "no parameter effort"),
        (f"{LINKED} --set colour=red", "no parameter colour"),
        (f"{LINKED} --metric manhattan", "rca, mmc or a file"),
        (f"{LINKED} --method exemplar", "--labels"),
        (f"{LINKED} --ignore w", "no column 'w'"),
    ],
)
def test_mistakes_cost_nothing(run, arguments, message):
    before = Path("data.csv").read_bytes()
    done = run(arguments)
    assert (done.exit_code, message in done.stderr) == (2, True), done.output
    assert Path("data.csv").read_bytes() == before
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "links.csv"]


@pytest.mark.parametrize(("error", "code"), [(NoClusteringFoundError, 4), (KeyboardInterrupt, 130)])
def test_ending_without_an_answer(run, monkeypatch, error, code):
    def fit(*arguments, **links):
        raise error

    monkeypatch.setattr(driver, "search", fit)
    assert run(f"{LINKED} --out out.csv").exit_code == code
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("method", ["search", "tuy", "exact", "mixture"])
def test_ctrl_c_still_writes_the_best_answer(run, monkeypatch, method):
    presses = [KeyboardInterrupt]

    def press_once(title, step):
        if presses:
            raise presses.pop()
        return ""

    monkeypatch.setattr(progress, "_describe", press_once)
    done = run(f"{LINKED} --method {method} --json --out out.csv")
    assert done.exit_code == 130
    answer = json.loads(done.stdout)
    assert answer["stop_reason"] == "interrupted"
    assert pd.read_csv("out.csv").cluster.tolist() == answer["labels"]


def test_ctrl_c_while_writing_loses_nothing(run, monkeypatch):
    monkeypatch.setattr(writing, "seal", lambda scratch: press())
    press = functools.cache(lambda: signal.raise_signal(signal.SIGINT))
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    done = run(f"{LINKED} --out out.csv")
    assert signal.signal(signal.SIGINT, usual) is signal.default_int_handler
    assert (done.exit_code, len(pd.read_csv("out.csv"))) == (130, 18)


def test_the_report_finds_a_wrong_label(run):
    pytest.importorskip("matplotlib")
    pd.read_csv("data.csv").replace({"known": {"q": None}}).assign(
        known=lambda table: table.known.mask(table.name == "jar 08", "p")
    ).to_csv("data.csv", index=False)
    done = run("data.csv -k 3 --id name --labels known --report page.html")
    assert re.search(r"#1 +one row +jar 08 .* column known", done.stdout)


def test_cells_cannot_steer_the_terminal(run):
    Path("data.csv").write_text("[red]\x1b[2Ju\n" + "1.5\n2.5\n" * 20)
    assert "[red]\\x1b[2Ju" in run("data.csv -k 2").stdout


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from linkmeans.cli import main; main(['--help'], standalone_mode=False);"
        "assert not {'pandas', 'sklearn', 'numba', 'pyomo', 'matplotlib'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0


def test_the_reference_names_every_command_and_option():
    manual = (ROOT / "docs" / "cli.md").read_text(encoding="utf-8")
    options = [option.opts[-1] for option in main.get_command(None, "cluster").params[1:]]
    assert [name for name in [*COMMANDS, *options] if name not in manual] == []


def test_a_certificate_does_not_change_the_learned_metric(run):
    table = pd.DataFrame({"x": [0.1, 0.4, 5.2, 5.9, 80.5], "y": [1.5, 2.1, 7.3, 6.2, -90.5]})
    table.assign(w=[1, 1, 1, 1, 0]).to_csv("weighed.csv", index=False)
    command = "weighed.csv -k 2 --weights w --metric rca --method exact --json"
    plain, certified = (json.loads(run(command + more).stdout) for more in ("", " --certificate p"))
    assert certified["sse"] == pytest.approx(plain["sse"])
    verify = "verify weighed.csv --weights w --metric rca --certificate p"
    assert CliRunner().invoke(main, verify.split()).exit_code == 0


def test_json_of_version_1_keeps_every_key_and_its_meaning(monkeypatch):
    """The fixture was written by the first release, and is never regenerated."""
    monkeypatch.chdir(ROOT / "examples")
    stored = json.loads((ROOT / "tests/data/output_v1.json").read_text(encoding="utf-8"))
    command = "cluster tiles.csv -k 3 --id name --constraints pairs.csv --standardize --json"
    answer = json.loads(CliRunner().invoke(main, command).stdout)
    for key, value in stored.items():
        assert type(answer[key]) is type(value), key
        if key in ("sse", "centers"):
            np.testing.assert_allclose(answer[key], value)
        elif key not in ("seconds", "notes", "left_out"):
            assert answer[key] == value, key
    assert answer["left_out"].keys() == stored["left_out"].keys()
