"""The labelled data sets of Xia (2008) and Wang et al. (2017), by name."""

import socket
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPException
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.io.source import Source
from linkmeans.data.io.table import read_sheet

_SILENCE_SECONDS = 10.0  # after which an archive that does not answer is given up
_LETTER_SAMPLE = 1000  # 5% of the rows, as in Xia's letter_0.05


class DatasetUnavailableError(ValueError):
    """A known data set that is neither built in, nor in the given folder, nor downloadable."""


@dataclass(frozen=True)
class Dataset:
    """Raw features ``X`` (n, d), and classes ``y`` (n,) numbered in order of appearance."""

    name: str
    X: Floats
    y: Ints
    source: str  # "built in", a file's name, or "OpenML 59"
    note: str = ""  # how it departs from the data that the paper used

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1


@dataclass(frozen=True)
class _Entry:
    """What a copy must look like, and where OpenML keeps one."""

    n_features: int
    class_sizes: tuple[int, ...]  # ascending
    openml_id: int | None = None
    target: str = "default-target"


# fmt: off
_LETTERS = (734, 734, 736, 739, 747, 748, 752, 753, 755, 758, 761, 764, 766,
            768, 773, 775, 783, 783, 786, 787, 789, 792, 796, 803, 805, 813)
# fmt: on
_CATALOGUE = {
    "balance": _Entry(4, (49, 288, 288)),
    "bank": _Entry(16, (5289, 39922), 1461),
    "bupa": _Entry(6, (145, 200), 8, target="selector"),
    "climate": _Entry(18, (46, 494), 40994),
    "haberman": _Entry(3, (81, 225), 43),
    "heart": _Entry(13, (120, 150), 53),
    "ionosphere": _Entry(34, (126, 225), 59),
    "iris": _Entry(4, (50, 50, 50)),
    "iris_uci": _Entry(4, (50, 50, 50), 61),
    "labor": _Entry(16, (20, 37), 4),
    "landsat": _Entry(36, (415, 470, 479, 961, 1038, 1072), 294),
    "letter": _Entry(16, _LETTERS, 6),
    "magic": _Entry(10, (6688, 12332), 1120),
    "optdigits": _Entry(64, (376, 376, 377, 380, 380, 382, 387, 387, 389, 389), 28),
    "page_blocks": _Entry(10, (28, 88, 115, 329, 4913), 30),
    "plrx": _Entry(12, (52, 130), 1490),
    "seeds": _Entry(7, (70, 70, 70), 1499),
    "soybean_small": _Entry(35, (10, 10, 10, 17)),
    "synthetic_control": _Entry(60, (100,) * 6, 377),
    "user_knowledge": _Entry(5, (24, 63, 83, 88), 1508),
    "vertebral": _Entry(6, (100, 210), 1524),
    "waveform": _Entry(40, (1653, 1655, 1692), 60),
    "wdbc": _Entry(30, (212, 357)),
    "wilt": _Entry(5, (261, 4578), 40983),
    "wine": _Entry(13, (48, 59, 71)),
    "yeast": _Entry(8, (5, 20, 30, 35, 44, 51, 163, 244, 429, 463), 181),
}
DATASET_NAMES = tuple(sorted([*_CATALOGUE, "letter_0.05", "protein"]))


def load_dataset(name: str, data_dir: str | Path | None = None) -> Dataset:
    """Load a labelled data set of the two papers, checked for its shape and classes.

    Categories are coded in alphabetical order, and a missing value becomes its column's mean.

    Parameters
    ----------
    name : str
        One of ``DATASET_NAMES``. "iris", "wine", "wdbc" and "balance" are built in. The others are
        downloaded from OpenML into scikit-learn's cache, but only when no ``data_dir`` is given.
    data_dir : path, optional
        Holds ``NAME.csv`` or ``NAME.csv.gz``: a header, the features, and the class in the last
        column.

    Returns
    -------
    Dataset
        With ``X``, ``y``, ``n_classes``, ``source`` and ``note``.

    Examples
    --------
    >>> from linkmeans import load_dataset
    >>> wine = load_dataset("wine")
    >>> wine.X.shape, wine.n_classes
    ((178, 13), 3)
    """
    with _downloading():
        return _load(name, data_dir)


def load_datasets(
    names: Iterable[str], data_dir: str | Path | None = None
) -> tuple[dict[str, Dataset], dict[str, str]]:
    """The data sets that can be had, and for each of the others the reason why not."""
    names = list(names)
    found, missing = {}, {}
    # Side by side, an archive that never answers costs one wait and not one for each set.
    with _downloading(), ThreadPoolExecutor(len(DATASET_NAMES)) as pool:
        for name, job in [(name, pool.submit(_load, name, data_dir)) for name in names]:
            try:
                found[name] = job.result()
            except DatasetUnavailableError as error:
                missing[name] = str(error)
    return found, missing


def _load(name: str, data_dir: str | Path | None) -> Dataset:
    if name not in DATASET_NAMES:
        raise ValueError(f"There is no data set {name!r}. Choose from {', '.join(DATASET_NAMES)}.")
    if name == "protein":
        raise DatasetUnavailableError("No public copy of protein is known.")
    if name == "letter_0.05":
        letter = _load("letter", data_dir)
        rows = np.sort(
            np.random.default_rng(0).choice(len(letter.y), _LETTER_SAMPLE, replace=False)
        )
        note = "A sample of 1,000 rows of letter stands in for the paper's, which is lost."
        return Dataset(name, letter.X[rows], pd.factorize(letter.y[rows])[0], letter.source, note)

    if data_dir is not None and not Path(data_dir).is_dir():
        raise ValueError(f"The data folder {data_dir} does not exist.")
    files = [] if data_dir is None else [Path(data_dir, name + end) for end in (".csv", ".csv.gz")]
    for file in filter(Path.is_file, files):
        return _checked(name, _read(file), file.name)
    if name in _BUILT_IN:
        return _checked(name, _BUILT_IN[name](), "built in")
    if data_dir is not None:
        raise DatasetUnavailableError(f"There is no {name}.csv in {data_dir}.")
    return _download(name)


def _read(file: Path) -> pd.DataFrame:
    """Each cell as a number where it is one, and else as text; NaN for a blank or UCI's "?"."""
    sheet, columns = read_sheet(Source(file)), []
    for at in sheet.columns:
        column = pd.Series(sheet.numbers(at), name=sheet.names[at])
        if column.hasnans:
            words = pd.Series(sheet.text(at), dtype=object)
            column = column.astype(object).mask(column.isna() & ~words.isin(["", "?"]), words)
        columns.append(column)
    return pd.concat(columns, axis=1)


def _balance() -> pd.DataFrame:
    """Every weight and distance from 1 to 5 on each side, and the way that the scale tips."""
    sides = np.array(list(product(range(1, 6), repeat=4)))
    tilt = np.sign(sides[:, :2].prod(axis=1) - sides[:, 2:].prod(axis=1))
    return pd.DataFrame(np.column_stack([sides, tilt]))


_BUILT_IN = {
    "balance": _balance,
    "iris": lambda: datasets.load_iris(as_frame=True).frame,
    "wdbc": lambda: datasets.load_breast_cancer(as_frame=True).frame,
    "wine": lambda: datasets.load_wine(as_frame=True).frame,
}


@contextmanager
def _downloading() -> Iterator[None]:
    """``fetch_openml`` has no time limit of its own, and warns of each retry."""
    previous = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_SILENCE_SECONDS)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="sklearn.datasets")
            yield
    finally:
        socket.setdefaulttimeout(previous)


def _download(name: str) -> Dataset:
    entry = _CATALOGUE[name]
    if entry.openml_id is None:
        raise DatasetUnavailableError(f"{name} has no download; put {name}.csv in a data folder.")
    source = f"OpenML {entry.openml_id}"
    try:
        copy = datasets.fetch_openml(
            data_id=entry.openml_id,
            target_column=entry.target,
            as_frame=True,
            n_retries=1,
            parser="liac-arff",  # with pandas 3.1, the other fails on categories that are numbers
        )
        # Where the archive appends a test part, the papers used only the rows before it.
        table = pd.concat([copy.data, copy.target], axis=1).head(sum(entry.class_sizes))
        return _checked(name, table, source)
    except (OSError, HTTPException, KeyError, ValueError) as error:
        raise DatasetUnavailableError(f"{source} could not be fetched: {error}") from None


def _checked(name: str, table: pd.DataFrame, source: str) -> Dataset:
    entry = _CATALOGUE[name]
    shape = (sum(entry.class_sizes), entry.n_features + 1)
    if table.shape != shape:
        raise ValueError(
            f"{source} is not the {name} data: it has {len(table)} rows and {table.shape[1]} "
            f"columns, not {shape[0]} and {shape[1]} (the features, then the class)."
        )
    y = pd.factorize(table.iloc[:, -1], use_na_sentinel=False)[0].astype(np.int64)
    if tuple(sorted(np.bincount(y))) != entry.class_sizes:
        raise ValueError(
            f"{source} is not the {name} data: its last column does not hold classes of the "
            f"sizes {', '.join(map(str, entry.class_sizes))}."
        )
    X = np.column_stack([_numbers(column, source) for _, column in table.iloc[:, :-1].items()])
    return Dataset(name, X, y, source)


def _numbers(column: pd.Series, source: str) -> Floats:
    """A column's own numbers or else its categories' codes, with the mean where one is missing."""
    values = column.astype(object)
    if values.isna().all():
        raise ValueError(f"{source} has no values in column {column.name!r}.")
    numbers = pd.to_numeric(values, errors="coerce").astype(np.float64)
    if numbers.isna().all():
        codes = pd.factorize(values, sort=True)[0]
        numbers = pd.Series(codes, dtype=np.float64).where(codes >= 0)
    elif len(strays := values[values.notna() & ~np.isfinite(numbers)]):
        raise ValueError(
            f"{source} has {strays.iloc[0]!r} among the numbers of column {column.name!r}."
        )
    return numbers.fillna(numbers.mean()).to_numpy()
