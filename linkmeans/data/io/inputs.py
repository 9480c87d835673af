"""From the user's files to the arrays and constraints of a problem."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.errors import InfeasibleConstraintsError, listing
from linkmeans.data.io.encoding import Encoding, dominant_column, fit_encoding
from linkmeans.data.io.features import fit_feature, read_numbers
from linkmeans.data.io.footer import drop_footer
from linkmeans.data.io.grid import Grid, TypedGrid, read_grid
from linkmeans.data.io.layout import Layout, find_layout
from linkmeans.data.io.link_file import LinkFile, read_link_file
from linkmeans.data.io.names import read_classes, read_ids
from linkmeans.data.io.roles import choose_features
from linkmeans.data.io.sheet import Sheet
from linkmeans.data.io.source import Source
from linkmeans.data.links import label_links
from linkmeans.data.problem import Problem

_ORIGINS_SHOWN = 20


@dataclass
class Inputs:
    """What the files hold. ``X`` is what to cluster, and ``raw`` the same before scaling."""

    source: Source
    sheet: Sheet
    features: list[int]  # columns of the sheet
    left_out: dict[str, str]  # the name of each column that was passed over, and why
    encoding: Encoding
    raw: Floats
    X: Floats
    sample_weight: Floats | None = None
    ids: pd.Index | None = None
    partial_labels: Ints | None = None  # places in ``classes``, and -1 for a blank
    classes: list[str] = field(default_factory=list)
    groups: Ints | None = None
    links: LinkFile | None = None

    @property
    def columns(self) -> list[str]:
        """The user's names of the columns that are clustered."""
        return self.encoding.columns

    @property
    def feature_names(self) -> list[str]:
        """The names of the columns of ``X``, of which categories and vectors take several."""
        return self.encoding.feature_names

    @cached_property
    def values(self) -> pd.DataFrame:
        """The ``columns`` in the user's terms: numbers, categories, dates and vectors."""
        return self.encoding.values(self.raw)

    @property
    def notes(self) -> list[str]:
        """What the user should know about how the files were read."""
        return self.sheet.notes + (self.links.notes if self.links else [])

    @property
    def n_clusters(self) -> int | None:
        """The k of a file that starts with ``n d k``."""
        return self.sheet.layout.declared[2] if self.sheet.layout.declared else None

    @cached_property
    def constraints(self) -> Constraints:
        """All links, groups and labels. Raises if they contradict each other outright."""
        n_rows, links = len(self.X), self.links
        must_link = label_links(self.groups, n_rows)[0]
        if links is None:
            return Constraints(n_rows, must_link=must_link, partial_labels=self.partial_labels)
        return Constraints(
            n_rows,
            must_link=np.concatenate([links.hard(True), must_link]),
            cannot_link=links.hard(False),
            partial_labels=self.partial_labels,
            soft_must_link=links.soft(True),
            soft_cannot_link=links.soft(False),
        )

    def clusters(self, k: int | None) -> int:
        """``k`` if it is given, else the file's own, and else the number of different labels."""
        k = k or self.n_clusters or (len(self.classes) if len(self.classes) > 1 else None)
        if k is None:
            raise ValueError("Say how many clusters you want, with -k.")
        if k > len(self.X):
            raise ValueError(f"-k is {k}, but {self.source.data} has only {len(self.X)} rows.")
        return k

    def cluster_of_label(self, labels: Ints) -> dict[str, int]:
        """The cluster in which each class of the ``--labels`` column ended up."""
        if self.partial_labels is None:
            return {}
        codes, rows = np.unique(self.partial_labels, return_index=True)
        return dict(zip(self.classes, labels[rows[codes >= 0]].tolist(), strict=True))

    def problem(self, k: int | None = None, metric: Any = None) -> Problem:
        return Problem(
            self.X,
            self.clusters(k),
            constraints=self.constraints,
            sample_weight=self.sample_weight,
            metric=metric,
        )

    def name(self, row: int) -> str:
        """What the user calls a row: its id, or its position."""
        return str(row) if self.ids is None else self.ids[row]

    def origin(self, rows: tuple[int, ...], together: bool) -> str:
        """Where the user gave the link between two ``rows``, or all the links of one."""
        places = []
        if self.links and (found := self.links.rows_of(rows, together)):
            places.append(f"{self.links.path.name}, row {listing(list(map(str, found)), 3)}")
        columns = (self.source.groups, self.groups), (self.source.labels, self.partial_labels)
        for column, codes in columns[not together :]:
            known = set() if codes is None else set(codes[list(rows)].tolist())
            if known and -1 not in known and (len(known) == 1) == together:
                places.append(f"column {column}")
        return "; ".join(places)

    def describe(self, error: InfeasibleConstraintsError) -> str:
        """The clash with the user's own ids, and the place where each of its links was given."""
        lines = [error.describe(self.name)]
        for together, links in ((True, error.must_link), (False, error.cannot_link)):
            for link in links[:_ORIGINS_SHOWN]:
                kind, rows = "must" if together else "cannot", listing(list(map(self.name, link)))
                lines.append(f"  {self.origin(link, together)}: {kind}-link {rows}")
        return "\n".join(lines)

    def account(self) -> list[str]:
        """How the files were read, in a few lines."""
        scaled = ", standardized" if self.source.standardize else ""
        lines = [
            f"Read {len(self.X):,} rows of {self.source.data.name}. "
            f"Columns used{scaled}: {listing(self.columns, 20)}."
        ]
        if self.left_out:
            reasons = [f"{name} ({reason})" for name, reason in self.left_out.items()]
            lines.append(f"Columns left out: {listing(reasons, 20)}. --columns overrides this.")
        if self.partial_labels is not None:
            count = np.count_nonzero(self.partial_labels >= 0)
            lines.append(f"{count:,} rows have a label: {listing(self.classes) or 'none'}.")
        if self.ids is None:
            lines.append("Rows are named by position, counting from 0.")
        return lines + self.notes

    def record(self) -> dict[str, Any]:
        """Options, fit for JSON, with which ``Source(data, constraints, **record)`` reads alike."""
        names = self.sheet.names
        columns = [
            names[at] if names.count(names[at]) == 1 else str(at + 1) for at in self.features
        ]
        settled = replace(self.source, columns=tuple(columns), ignore=(), use=())
        return {option.name: getattr(settled, option.name) for option in fields(Source)[2:]}


def read_inputs(source: Source) -> Inputs:
    """Read and check the data file and the constraints file of ``source``."""
    sheet = read_sheet(source)
    roles = {option: sheet.find(name, option) for option, name in source.roles.items()}
    features, left_out = _features(sheet, source, roles)
    weights = _row_weights(sheet, roles["--weights"]) if "--weights" in roles else None
    categorical = _find_all(sheet, source.categorical, "--categorical")
    kinds = {at: fit_feature(sheet, at, source, at in categorical) for at in features}
    encoding, raw = fit_encoding(
        sheet, kinds, weights, standardize=source.standardize, fill_missing=source.fill_missing
    )
    as_they_are = not source.standardize and all(kind.has_unit for kind in kinds.values())
    X = raw if as_they_are else encoding.scaling.apply(raw)
    inputs = Inputs(source, sheet, features, left_out, encoding, raw, X, weights)

    if "--id" in roles:
        inputs.ids = read_ids(sheet, roles["--id"])
    if "--groups" in roles:
        inputs.groups = read_classes(sheet, roles["--groups"])[0]
    if "--labels" in roles:
        inputs.partial_labels, inputs.classes = read_classes(sheet, roles["--labels"])
    if source.constraints is not None:
        inputs.links = read_link_file(
            source.constraints,
            inputs.ids,
            len(sheet),
            sheet_name=source.constraints_sheet,
            decimal=source.decimal,
            encoding=source.encoding,
        )
        ids = [name for name, reason in left_out.items() if reason in ("an id", "a row counter")]
        if ids and inputs.ids is None:
            sheet.notes.append(
                f"The links are read as positions from 0. If they are values of column {ids[0]}, "
                "name it with --id."
            )
        gaps = sheet.file_rows[:-1][np.diff(sheet.file_rows) > 1]
        if len(gaps) and inputs.ids is None:
            sheet.notes.append(f"Row {gaps[0] + 1} is empty, and empty rows take no position.")

    if not source.standardize and (dominant := dominant_column(encoding, X, weights)):
        sheet.notes.append(
            f"Column {dominant[0]} dominates the distances, with "
            f"{dominant[1]:.1%} of the variance. --standardize gives every column the same say."
        )
    return inputs


def read_files(data: str | Path, constraints: str | Path | None = None, **options: Any) -> Inputs:
    """Read files as the command line does. ``options`` are its input options, such as ``id``."""
    for several in {
        "ignore",
        "columns",
        "use",
        "categorical",
        "date_format",
        "unknown",
        "known",
    } & set(options):
        names = options[several]
        options[several] = (names,) if isinstance(names, str) else tuple(names)
    links = None if constraints is None else Path(constraints)
    return read_inputs(Source(Path(data), links, **options))


def read_sheet(source: Source) -> Sheet:
    """The table of the data file, without whatever stands above and below it."""
    grid = read_grid(source.data, source.delimiter, source.sheet, source.encoding)
    sheet = Sheet(source.data, grid, _layout(grid, source), source.decimal)
    if declared := sheet.layout.declared:
        if declared[0] != len(sheet):
            raise ValueError(
                f"{source.data} announces {declared[0]:,} rows in its first line, but has "
                f"{len(sheet):,}. If that line is data, pass --header-row 0."
            )
        return sheet
    if not sheet.has_header and source.header_row is None:
        sheet.notes.append(
            f"No header was found: row {sheet.file_rows[0]} is read as data, and the columns are "
            "numbered from 1. --header-row overrides this."
        )
    if source.header_row is None and any(map(str.isdecimal, sheet.header)):
        sheet.notes.append("The header holds numbers. If it is data, pass --header-row 0.")
    drop_footer(sheet)
    return sheet


def _layout(grid: Grid, source: Source) -> Layout:
    if isinstance(grid, TypedGrid):
        return Layout(0, 1)
    if source.header_row is not None:
        return Layout(source.header_row - 1 if source.header_row else None, source.header_row)
    try:
        return find_layout(grid, list(source.roles.values()))
    except ValueError as error:
        raise ValueError(f"{source.data}: {error}.") from None


def _features(
    sheet: Sheet, source: Source, roles: dict[str, int]
) -> tuple[list[int], dict[str, str]]:
    aside = {*roles.values(), *_find_all(sheet, source.ignore, "--ignore")}
    used = _find_all(sheet, source.columns, "--columns") + _find_all(sheet, source.use, "--use")
    used += _find_all(sheet, source.categorical, "--categorical")
    if both := aside.intersection(used):
        raise ValueError(f"Column {sheet.names[min(both)]} is to be used, but also set aside.")
    if source.columns:
        return list(dict.fromkeys(used)), {}
    candidates = [column for column in sheet.columns if column not in aside]
    if sheet.layout.declared:
        return candidates, {}
    features, reasons = choose_features(sheet, candidates, used)
    return features, {sheet.names[column]: reason for column, reason in reasons.items()}


def _find_all(sheet: Sheet, given: tuple[str, ...], option: str) -> list[int]:
    """The columns of an option that may be repeated, or list several names with commas."""
    whole = {name.casefold() for name in sheet.names}
    lists = [[entry] if entry.casefold() in whole else entry.split(",") for entry in given]
    return [sheet.find(name, option) for names in lists for name in names]


def _row_weights(sheet: Sheet, column: int) -> Floats:
    weights = read_numbers(sheet, column, "Every row needs a weight.")
    if (negative := weights < 0).any():
        row = int(negative.argmax())
        raise sheet.fault(row, column, f"the weight {weights[row]:g} is negative.")
    if not weights.any():
        raise sheet.fault(0, column, "every weight is zero.")
    return weights
