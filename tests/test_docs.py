"""The manual's links lead somewhere, and its Python examples run."""

import itertools
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [README, ROOT / "CHANGELOG.md", *MANUAL]


def read(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"```python\n(.*?)```", read(page), re.S)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", read(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_source_names_only_pages_that_exist():
    named = {name for file in ROOT.glob("linkmeans/**/*.py") for name in named_pages(file)}
    assert len(named) > 1
    assert [name for name in named if not (ROOT / name).exists()] == []


def named_pages(file):
    return re.findall(r"docs/[\w-]+\.md", read(file))


@pytest.mark.parametrize("code", examples(README), ids=itertools.count())
def test_each_example_of_the_readme_runs_alone_and_prints_its_comment(code, capsys):
    exec(code, {})
    assert capsys.readouterr().out == code.rpartition("  # ")[2]


@pytest.mark.parametrize("page", list(filter(examples, MANUAL)), ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    if "reporting" in "".join(examples(page)):
        pytest.importorskip("matplotlib").use("Agg")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in examples(page):
        exec(code, names)
    if page.name == "proofs.md":
        assert names["model"].status_ == "optimal"
