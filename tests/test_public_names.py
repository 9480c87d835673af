"""Every public name is visible to tools, explains its parameters, and has an example that runs."""

import doctest
import inspect
import re

import pytest

import linkmeans

PACKAGES = (linkmeans, linkmeans.models, linkmeans.reporting, linkmeans.validation)
PUBLIC = {
    name: member
    for package in PACKAGES
    for name in package.__all__
    if not inspect.ismodule(member := getattr(package, name))
}
each_name = pytest.mark.parametrize("name", PUBLIC)


def undocumented(function, docstring):
    entries = re.findall(r"(?m)^([*\w, ]+?)(?: :.*)?$", docstring)
    documented = {name.strip("* ") for entry in entries for name in entry.split(",")}
    return set(inspect.signature(function).parameters) - documented - {"self"}


def test_dir_lists_the_classes_and_the_version_is_there():
    assert {"ConstrainedKMeans", "Problem", "solve", "models"} <= set(dir(linkmeans))
    assert re.fullmatch(r"\d+\.\d+\.\d+", linkmeans.__version__)


@each_name
def test_parameters_are_documented(name):
    member = PUBLIC[name]
    if inspect.isfunction(member) or hasattr(member, "fit"):
        assert undocumented(member, inspect.getdoc(member)) == set()
    if hasattr(member, "fit"):
        assert undocumented(member.fit, inspect.getdoc(member.fit)) == set()


@each_name
def test_examples_run(name, tmp_path, monkeypatch):
    if name.startswith(("plot_", "write_report")):
        pytest.importorskip("matplotlib").use("Agg")
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(PUBLIC[name], name, globs={}):
        runner.run(test)
    assert runner.tries > 0
    assert runner.failures == 0
