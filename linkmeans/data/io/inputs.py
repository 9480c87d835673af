"""From the user's files to the arrays and constraints of a problem."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.errors import InfeasibleConstraintsError, listing
from linkmeans.data.geography import AXES
from linkmeans.data.io.classes import label_question, read_classes
from linkmeans.data.io.directions import check_directions
from linkmeans.data.io.encoding import Encoding, dominant_column, fit_encoding
from linkmeans.data.io.features import Numbers, fit_feature, read_numbers
from linkmeans.data.io.given_links import read_given_links
from linkmeans.data.io.link_file import FileLinks
from linkmeans.data.io.places import check_places, expect_places
from linkmeans.data.io.roles import Roles, assign_roles, column_question, find_all, reference
from linkmeans.data.io.row_ids import read_ids
from linkmeans.data.io.sheet import Sheet
from linkmeans.data.io.size_options import in_option_words, read_limits
from linkmeans.data.io.source import COLUMN_LISTS, LINK_FILES, Source
from linkmeans.data.io.table import read_sheet
from linkmeans.data.links import label_links
from linkmeans.data.problem import Problem

_ORIGINS_SHOWN = 20


@dataclass
class Inputs:
    """What the files hold. ``X`` is what to cluster, and ``raw`` the same before scaling.

    Both are (n, d), and their columns are called ``feature_names``. They may be the sheet's own
    array, read-only and in single precision.
    """

    source: Source
    sheet: Sheet
    features: list[int]  # columns of the sheet
    left_out: dict[str, str]  # the name of each column that was passed over, and why
    encoding: Encoding
    raw: Floats
    X: Floats
    sample_weight: Floats | None = None
    sample_load: Floats | None = None
    ids: pd.Index | None = None
    partial_labels: Ints | None = None  # places in ``classes``, and -1 for a blank
    classes: list[str] = field(default_factory=list)
    groups: Ints | None = None
    links: FileLinks | None = None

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

    @property
    def usual_k(self) -> int | None:
        """The file's own k, or else the number of different labels, if there are several."""
        return self.n_clusters or (len(self.classes) if len(self.classes) > 1 else None)

    def clusters(self, k: int | None) -> int:
        """``k`` if it is given, and else the ``usual_k``."""
        k = k or self.usual_k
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

    def label_names(self, labels: Ints, k: int) -> list[str]:
        """For each of k clusters, the class of the ``--labels`` column that it holds, or ""."""
        names = [""] * k
        for name, cluster in self.cluster_of_label(labels).items():
            names[cluster] = name
        return names

    def problem(self, k: int | None = None, metric: Any = None) -> Problem:
        """The problem that the files and options state. ``metric`` replaces a named one."""
        k = self.clusters(k)
        total_load = len(self.X) if self.sample_load is None else self.sample_load.sum()
        limits = read_limits(self.source, k, total_load)
        return Problem(
            self.X,
            k,
            constraints=self.constraints,
            sample_weight=self.sample_weight,
            metric=self.source.metric if metric is None else metric,
            columns=self.feature_names,
            sample_load=self.sample_load,
            **limits,
        )

    def name(self, row: int) -> str:
        """What the user calls a row: its id, or its position."""
        return str(row + (self.source.count_from or 0)) if self.ids is None else self.ids[row]

    def origin(self, rows: tuple[int, ...], together: bool) -> str:
        """Where the user gave the link between two ``rows``, or all the links of one."""
        places = self.links.rows_of(rows, together) if self.links else []
        columns = [(self.source.labels, self.partial_labels)]
        if together:  # Groups keep no rows apart.
            columns.insert(0, (self.source.groups, self.groups))
        for column, codes in columns:
            known = set() if codes is None else set(codes[list(rows)].tolist())
            if known and -1 not in known and (len(known) == 1) == together:
                places.append(f"column {column}")
        return "; ".join(places)

    def describe(self, error: InfeasibleConstraintsError) -> str:
        """The clash with the user's own ids, and the place where each of its links was given."""
        lines = [in_option_words(error.describe(self.name), self.source)]
        for together, links in ((True, error.must_link), (False, error.cannot_link)):
            for link in links[:_ORIGINS_SHOWN]:
                kind, rows = "must" if together else "cannot", listing(list(map(self.name, link)))
                lines.append(f"  {self.origin(link, together)}: {kind}-link {rows}")
        return "\n".join(lines)

    def account(self) -> list[str]:
        """How the files were read, in a few lines."""
        scaled = ", standardized" if self.source.standardize else ""
        used = [
            feature.name if feature.kind == "numbers" else f"{feature.name} ({feature.kind})"
            for feature in self.encoding.features
        ]
        if self.source.metric == "geographic":
            used = [f"{name} ({axis})" for name, axis in zip(self.columns, AXES, strict=True)]
        lines = [
            f"Read {len(self.X):,} rows of {self.source.data.name}. "
            f"Columns used{scaled}: {listing(used, 20)}."
        ]
        if self.left_out:
            reasons = [f"{name} ({reason})" for name, reason in self.left_out.items()]
            lines.append(f"Columns left out: {listing(reasons, 20)}. --use overrides this.")
        if self.partial_labels is not None:
            count = np.count_nonzero(self.partial_labels >= 0)
            lines.append(f"{count:,} rows have a label: {listing(self.classes) or 'none'}.")
        if self.ids is None:
            lines.append(f"Rows are named by position, counting from {self.name(0)}.")
        return lines + self.notes

    def record(self) -> dict[str, Any]:
        """Options, fit for JSON, with which ``read_files`` reads the same files alike."""
        columns = tuple(reference(self.sheet, column) for column in self.features)
        settled = asdict(replace(self.source, columns=columns, ignore=(), use=()))
        return {name: value for name, value in settled.items() if name not in ("data", *LINK_FILES)}

    def source_for(self, written: Path) -> Source:
        """The options that read the rows alike, once ``write_rows`` has put them in a new file."""
        source, sheet = self.source, self.sheet
        # The new file has a header in row 1, no empty row or column, and no row that was left out.
        used_rows = np.flatnonzero(np.isin(sheet.file_rows, source.use_row)) + 2
        typed = written.suffix.lower() in (".xlsx", ".parquet")

        def moved(given: tuple[str, ...]) -> tuple[str, ...]:
            columns = find_all(sheet, given, "the options")
            return tuple(_written_reference(sheet, column) for column in columns)

        roles = {flag.lstrip("-"): moved((name,))[0] for flag, name in source.roles.items()}
        lists = {name: moved(getattr(source, name)) for name in COLUMN_LISTS}
        hidden = tuple(name for name, reason in self.left_out.items() if reason == "hidden")
        lists["ignore"] += moved(hidden)
        changes: dict[str, Any] = roles | lists
        return replace(
            source,
            data=written,
            use_row=tuple(used_rows.tolist()),
            ignore_row=(),
            sheet=None,
            header_row=None if source.header_row is None and source.first_row is None else 1,
            first_row=None,
            delimiter=None,
            decimal=None if typed else source.decimal,
            encoding=None,
            **changes,
        )


def read_files(data: str | Path, constraints: str | Path | None = None, **options: Any) -> Inputs:
    """Read a table and its links as the command line does.

    A row or column is left out only on conclusive evidence. Where a file can be read in more than
    one way, the error names the options that settle it: ``--use size`` is ``use="size"`` here.

    Parameters
    ----------
    data : str or Path
        The table, with one row for each thing to cluster.
    constraints : str or Path, optional
        Links with their kinds, as a list or a matrix.
    **options
        The input options of the command line, with underscores for hyphens. A column is given by
        its name, or its number from 1 as text. These may be one value or a list:

        - ``use``, ``categorical``, ``ignore``, ``columns``: columns to add, to add as categories,
          to leave out, or to use alone.
        - ``use_row``, ``ignore_row``: rows of the file, numbered as in a spreadsheet.
        - ``unknown``, ``known``: values such as -1 that stand for no label, or for a real one.
        - ``date_format``: such as ``"%d/%m/%Y"``.

        These take one value:

        - ``id``, ``labels``, ``groups``, ``weights``, ``load``: the column with that role.
        - ``size_min``, ``size_max``, ``balance``: as in `Problem`.
        - ``must_link``, ``cannot_link``: a file of bare pairs.
        - ``count_from``: 0 or 1, the position that links give to the first row.
        - ``standardize``, ``fill_missing``: True or False.
        - ``metric``: "cosine"; or "geographic", which finds the columns of latitude and longitude.
        - ``hidden``: "use" or "skip", for a workbook's hidden rows and columns.
        - ``sheet``, ``constraints_sheet``, ``header_row``, ``first_row``, ``encoding``, and the
          characters ``delimiter`` and ``decimal``.

    Returns
    -------
    Inputs
        It has ``X``, ``constraints``, ``sample_weight`` and ``sample_load`` for an estimator, and
        ``problem(k)``. ``X`` is float32 if the file is, and nothing is scaled or filled in.
        ``columns``, ``feature_names``, ``values`` and ``ids`` give the user's terms, ``account()``
        says how the files were read, and ``encoding`` reads further rows in the same way.

    Raises
    ------
    ValueError
        If a file is faulty or ambiguous. The message names the place and the remedy.

    Examples
    --------
    >>> from pathlib import Path
    >>> from linkmeans import read_files
    >>> from tempfile import TemporaryDirectory
    >>> table = "name,height,leaf\\nOak,21.5,broad\\nFir,30.0,needle\\nElm,18.5,broad\\n"
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "trees.csv")
    ...     _ = path.write_text(table)
    ...     trees = read_files(path, id="name", use="leaf", standardize=True)
    >>> trees.feature_names
    ['height', 'leaf=broad', 'leaf=needle']
    >>> trees.X.shape
    (3, 3)
    """
    inputs = read_inputs(Source.from_keywords(data=data, constraints=constraints, **options))
    # Commands may share the sheet's array. The caller gets one that may be changed.
    return replace(inputs, X=np.require(inputs.X, requirements=["WRITEABLE"]))


def read_inputs(source: Source, *, units_matter: bool = True) -> Inputs:
    """Read and check the data file and the link files of ``source``.

    If the columns' ``units_matter``, a note points out one that dominates the distances.
    """
    sheet = read_sheet(source)
    roles = assign_roles(sheet, source)
    sheet.roles = roles.named
    sheet.refuse_errors([*roles.features, *roles.named.values()])
    _ask_what_is_in_doubt(sheet, roles, source)
    named = roles.named
    weights = _amounts(sheet, named["--weights"], "weight") if "--weights" in named else None

    are_places = source.metric == "geographic"
    if are_places:
        expect_places(sheet, source)
    features = {
        at: Numbers(sheet.names[at])
        if are_places
        else fit_feature(sheet, at, source, at in roles.categorical)
        for at in roles.features
    }
    encoding, raw = fit_encoding(
        sheet, features, weights, standardize=source.standardize, fill_missing=source.fill_missing
    )
    if are_places:
        check_places(sheet, roles.features, raw)
    as_they_are = not source.standardize and all(kind.has_unit for kind in encoding.features)
    X = raw if as_they_are else encoding.scaling.apply(raw)
    if source.metric == "cosine":
        check_directions(sheet, X)
    left_out = {sheet.names[column]: reason for column, reason in roles.left_out.items()}
    inputs = Inputs(source, sheet, roles.features, left_out, encoding, raw, X, weights)

    if "--load" in named:
        inputs.sample_load = _amounts(sheet, named["--load"], "load")
        if (source.size_min, source.size_max, source.balance) == (None, None, None):
            sheet.notes.append("Loads have no limit without --balance, --size-min or --size-max.")
    if "--id" in named:
        inputs.ids = read_ids(sheet, named["--id"])
    if "--groups" in named:
        inputs.groups = read_classes(sheet, named["--groups"], source.unknown)[0]
    if "--labels" in named:
        inputs.partial_labels, inputs.classes = read_classes(
            sheet, named["--labels"], source.unknown
        )
    if source.link_files:
        inputs.links = read_given_links(source, sheet, roles, inputs.ids)

    in_own_units = units_matter and not (source.standardize or are_places)
    if in_own_units and (dominant := dominant_column(encoding, X, weights)):
        name, share = dominant
        sheet.notes.append(
            f"Column {name} dominates the distances, with {share:.1%} of the variance. "
            "--standardize gives every column the same say."
        )
    return inputs


def _ask_what_is_in_doubt(sheet: Sheet, roles: Roles, source: Source) -> None:
    """Raise all questions on columns and labels at once, so that one more run settles them."""
    questions = [column_question(sheet, roles)] if roles.in_doubt else []
    columns = [roles.named[flag] for flag in ("--labels", "--groups") if flag in roles.named]
    if question := label_question(sheet, columns, source):
        questions.append(question)
    if questions:
        raise ValueError("\n\n".join(questions))


def _written_reference(sheet: Sheet, column: int) -> str:
    """How an option names the column in a file that ``write_rows`` made of the sheet."""
    if sheet.header[column] and sheet.names.count(sheet.names[column]) == 1:
        return sheet.names[column]
    return str(sheet.columns.index(column) + 1)


def _amounts(sheet: Sheet, column: int, noun: str) -> Floats:
    """The rows' weights or loads."""
    amounts = read_numbers(sheet, column, f"Every row needs a {noun}.")
    if (negative := amounts < 0).any():
        row = int(negative.argmax())
        raise sheet.fault(row, column, f"the {noun} {amounts[row]:g} is negative.")
    if not amounts.any():
        raise sheet.fault(0, column, f"every {noun} is zero.")
    return amounts
