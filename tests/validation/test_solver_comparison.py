"""The comparison of back ends gives each the same LPs, and sums up their times fairly."""

import pandas as pd
import pytest
from pyomo.core.expr import identify_mutable_parameters

from linkmeans import models
from linkmeans.models.solver import Backend, Session
from linkmeans.models.solver.usage import recording
from linkmeans.validation import compare_solvers, performance_profile, summarise_solvers
from tests.backends import blobs, need


def table_of(times):
    """A comparison with these times, by seed and back end, of two LPs for each seed."""
    return pd.DataFrame(
        {
            "problem": "p",
            "seed": seed,
            "solver": solver,
            "lps": 2,
            "same_lp_cpu_seconds": seconds,
            "same_lp_pyomo_seconds": [10 * each for each in seconds],
        }
        for (seed, solver), seconds in times.items()
    )


TIMES = table_of(
    {
        (0, "b"): [1, 4],
        (0, "a"): [2, 2],
        (0, "refused"): [],
        (1, "b"): [16],
        (1, "a"): [2, 100],
        (1, "refused"): [],
    }
)


def test_means_are_taken_over_the_lps_that_all_finished():
    summary = summarise_solvers(TIMES)
    assert list(summary.index) == ["b", "a", "refused"]
    assert summary.loc["b"].tolist() == pytest.approx([4, 3, 4, 2, 16, 40])
    assert summary.loc["a"].tolist() == pytest.approx([4, 4, 2, 2, 2, 20])
    assert summary.loc["refused"].dropna().tolist() == [4, 0]


def test_an_unfinished_lp_counts_against_a_back_end_at_every_ratio():
    profile = performance_profile(TIMES)
    assert profile.index.tolist() == [1, 2, 8]
    assert profile.to_dict("list") == {
        "b": [0.25, 0.5, 0.75],
        "a": [0.75, 1, 1],
        "refused": [0, 0, 0],
    }


def test_each_entry_solves_the_same_whole_lps_with_its_own_options(monkeypatch):
    solves, solve = [], Session.solve

    def watched(session, *arguments, **keywords):
        solves.append(session)
        return solve(session, *arguments, **keywords)

    monkeypatch.setattr(Session, "solve", watched)
    problem, barrier = blobs(40, 3, n_links=10), Backend("highs", {"solver": "ipm"})
    table = compare_solvers(problem, ["highs", barrier], max_cuts=2)
    replays = solves[-4:]
    assert [session.options for session in replays] == [{}, barrier.options] * 2
    assert replays[0].model is replays[1].model is not replays[2].model is replays[3].model
    assert not any(session.incremental for session in replays)
    assert not list(identify_mutable_parameters(replays[0].model.depth.expr))

    assert table.solver.tolist() == ["highs", "highs,solver=ipm"]
    links = len(problem.closures.cannot_link)
    size = table.loc[0, ["lps", "variables", "constraints"]].tolist()
    assert size == [2, 40 * 3, 40 + 3 * links + 1]
    assert table.nonzeros[0] == 40 * 3 + 2 * 3 * links + 40 * 2  # A cut has no term for staying.


def test_a_replay_ends_at_a_limit_and_says_so():
    limited = Backend("highs", {"simplex_iteration_limit": 0, "presolve": "off"})
    table = compare_solvers(blobs(20, 3, n_links=30), ["highs", limited], max_cuts=3)
    assert table.same_lp_error.notna().tolist() == [False, True]
    assert len(table.same_lp_values[1]) < table.lps[1] == 3


def test_the_cpu_time_of_a_program_is_that_of_its_process(monkeypatch):
    readings = iter([5.0, 12.0])
    monkeypatch.setattr("linkmeans.models.solver.classic.children_cpu_seconds", readings.__next__)
    with recording() as usage:
        solution = need("glpk").open(models.exact_milp(blobs(4, 2))).solve()
    assert solution.cpu_seconds == usage.cpu_seconds == 7
