"""Stand-alone solvers that read a model's file. Each gives its optimum, or None if infeasible."""

import re
import shutil
import subprocess

import highspy
import pytest


def _run(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    words = [program, *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, timeout=60).stdout


def glpk(path):
    answer = path.with_name("glpk.out")
    log = _run("glpsol", "--lp" if path.suffix == ".lp" else "--freemps", path, "-w", answer)
    if re.search("NO .*FEASIBLE", log):
        return None
    assert "OPTIMAL" in log, log
    return float(re.search(r"(?m)^s .* (\S+)$", answer.read_text())[1])


def cbc(path):
    answer = path.with_name("cbc.out")
    log = _run("cbc", path, "solve", "solution", answer)
    assert not re.search(r"###|[1-9]\d* errors", log), log  # It reads on after these.
    verdict = answer.read_text().splitlines()[0]
    if "infeasible" in verdict.lower():
        return None
    assert verdict.startswith("Optimal"), log
    return float(verdict.split()[-1])


def read_with_highs(path):
    solver = highspy.Highs()
    solver.silent()
    assert solver.readModel(str(path)) != highspy.HighsStatus.kError
    return solver


def highs(path):
    solver = read_with_highs(path)
    solver.run()
    if solver.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
        return None
    assert solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return solver.getObjectiveValue()


def read_with_scip(path):
    solver = pytest.importorskip("pyscipopt").Model()
    solver.hideOutput()
    solver.readProblem(str(path))
    return solver


def scip(path):
    solver = read_with_scip(path)
    solver.optimize()
    if solver.getStatus() == "infeasible":
        return None
    assert solver.getStatus() == "optimal"
    return solver.getObjVal()


# Of the four, only SCIP reads NL files.
READINGS = [(reader, suffix) for reader in (glpk, cbc, highs, scip) for suffix in (".lp", ".mps")]
READINGS.append((scip, ".nl"))
each_reading = pytest.mark.parametrize(("reader", "suffix"), READINGS)
