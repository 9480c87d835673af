"""The examples and the tutorial's commands run, and show what they promise."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from sklearn import config_context

from linkmeans.cli import main

ROOT = Path(__file__).parents[1]
PROMISES = {
    "spreadsheet": "Check this pair first: Ochre 016 and Umber 041",
    "soft_links": "Broken: [(1, 120, 'must', 1.0)]",
    "pipeline": "Like the first wine: True",
    "territories": "Every territory is within 5% of the mean workload: True",
    "proof": "Enumeration agrees: True",
}


@pytest.fixture
def examples(tmp_path, monkeypatch):
    pytest.importorskip("matplotlib").use("Agg")
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(ROOT / "examples", tmp_path / "examples")


@pytest.mark.parametrize("name", PROMISES)
def test_example(examples, capsys, name):
    with config_context():
        runpy.run_path(str(examples / f"{name}.py"))
    assert PROMISES[name] in capsys.readouterr().out


def test_the_tables_are_the_generated_ones(examples):
    runpy.run_path(str(examples / "make_tiles.py"))
    runpy.run_path(str(examples / "make_shops.py"))
    for name in "tiles.csv", "pairs.csv", "shops.csv", "new_shops.csv":
        made, kept = (folder / name for folder in (examples, ROOT / "examples"))
        assert made.read_text(encoding="utf-8") == kept.read_text(encoding="utf-8")


def test_the_tutorial(examples):
    tutorial = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    printed = []
    for command in re.findall(r"(?m)^linkmeans (.*)", tutorial):
        done = CliRunner().invoke(main, shlex.split(command))
        assert done.exit_code == 0, done.output
        printed += map(str.rstrip, done.stdout.splitlines())
    quoted = re.findall(
        r"(?m)^(?:Read|Columns? (?!in)|SSE|Constraints|#1|k = |4 .*chosen|Shop ).*", tutorial
    )
    assert len(quoted) > 5
    assert [line for line in quoted if line not in printed] == []
    assert "Ochre 016" in Path("report.html").read_text(encoding="utf-8")
