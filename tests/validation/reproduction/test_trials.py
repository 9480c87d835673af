from dataclasses import replace

import joblib
import pandas as pd
import pytest

from linkmeans import load_dataset
from linkmeans.validation.reproduction.trials import Trial, derive_seed, run_trials


def echo(data, seed, number):
    return [{"seed": derive_seed(seed, number), "third": data.X.sum() / 3}]


@pytest.fixture
def trials():
    return [Trial(echo, load_dataset("iris"), 0, {"number": number}) for number in range(5)]


def test_an_interrupted_run_resumes_to_the_same_rows(trials, tmp_path):
    def interrupt(text):
        if text.startswith("2 of 5"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_trials(trials, tmp_path, 1, interrupt)
    seen = []
    rows, resumed = run_trials(trials, tmp_path, 1, seen.append)
    assert (resumed, len(seen)) == (2, 3)
    pd.testing.assert_frame_equal(rows, run_trials(trials, None, 1, None)[0], check_exact=True)


def test_rows_depend_on_neither_the_workers_nor_the_other_trials(trials):
    with joblib.parallel_config("threading"):
        together = run_trials(trials, None, 2, None)[0]
    alone = run_trials(trials[3:4], None, 1, None)[0]
    assert together["seed"].is_unique
    assert together["seed"][3] == alone["seed"][0]


def test_another_seed_other_data_or_a_damaged_file_is_measured_again(trials, tmp_path):
    trial = trials[0]
    run_trials([trial], tmp_path, 1, None)
    (kept,) = tmp_path.iterdir()
    changed = [replace(trial, seed=1), replace(trial, data=replace(trial.data, X=trial.data.X + 1))]
    assert run_trials([trial, *changed], tmp_path, 1, None)[1] == 1
    kept.write_text("[{")
    assert run_trials([trial], tmp_path, 1, None)[1] == 0
