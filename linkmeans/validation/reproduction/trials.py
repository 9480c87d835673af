"""Trials, the units of an experiment: run through joblib, and kept so that a run can resume."""

import json
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from linkmeans.data.datasets import Dataset
from linkmeans.data.files import atomic

Record = dict[str, Any]  # one line of a tidy table


@dataclass(frozen=True)
class Trial:
    """``measure(data, seed, **settings)``, which gives records of measurements."""

    measure: Callable[..., list[Record]]
    data: Dataset
    seed: int
    settings: Record

    def run(self) -> list[Record]:
        """The records, which depend neither on other trials nor on the number of workers."""
        varying = np.ptp(self.data.X, axis=0) > 0
        data = replace(self.data, X=np.ascontiguousarray(self.data.X[:, varying]))
        with threadpool_limits(1), warnings.catch_warnings():
            # A baseline that stops early or empties a cluster is a result, not a fault.
            warnings.simplefilter("ignore", ConvergenceWarning)
            records = self.measure(data, derive_seed(self.seed, data.name), **self.settings)
        return [{"dataset": data.name, **record} for record in records]


def run_trials(
    trials: list[Trial],
    folder: Path | None,
    n_jobs: int | None,
    on_progress: Callable[[str], None] | None,
) -> tuple[pd.DataFrame, int]:
    """The records of all trials, and how many trials an earlier run had left in ``folder``."""
    files: list[Path] = []
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
        # Results are kept under the code that made them, so that an upgrade is measured afresh.
        code = [file.read_bytes() for file in sorted(Path(__file__).parents[2].rglob("*.py"))]
        version = joblib.hash(code)
        files = [folder / f"{joblib.hash((version, trial))}.json" for trial in trials]
    done = {at: records for at, file in enumerate(files) if (records := _kept(file)) is not None}
    resumed = len(done)

    # The largest go first, so that no worker is left alone with one at the end.
    waiting = sorted(set(range(len(trials))) - set(done), key=lambda at: -trials[at].data.X.size)
    workers = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    for at, records in workers(joblib.delayed(_numbered)(at, trials[at]) for at in waiting):
        done[at] = records
        if files:
            with atomic(files[at]) as scratch:
                scratch.write_text(json.dumps(records))
        if on_progress is not None:
            on_progress(f"{len(done)} of {len(trials)} trials, the last on {trials[at].data.name}")
    return pd.DataFrame([record for at in sorted(done) for record in done[at]]), resumed


def timed_fit(model: Any, X: Any, **links: Any) -> tuple[Any, float]:
    """The fitted model, and the CPU seconds that it took."""
    start = time.process_time()
    return model.fit(X, **links), time.process_time() - start


def derive_seed(seed: int, *purpose: str | int) -> int:
    """A seed of its own for each purpose, the same in every trial that names it."""
    return int(np.random.SeedSequence([seed, *json.dumps(purpose).encode()]).generate_state(1)[0])


def _numbered(at: int, trial: Trial) -> tuple[int, list[Record]]:
    return at, trial.run()


def _kept(file: Path) -> list[Record] | None:
    try:
        return json.loads(file.read_text())
    except (OSError, ValueError):
        return None
