"""The options that commands share."""

import functools
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from linkmeans.cli.cluster_counts import ClusterCounts
from linkmeans.data.files import check_outputs
from linkmeans.data.io.source import METRIC_NAMES, Source

if TYPE_CHECKING:
    from linkmeans.data.io.inputs import Inputs

Command = Callable[..., Any]

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}
DECIMALS = {"point": ".", "comma": ","}

k_option = click.option(
    "-k",
    "--clusters",
    "k",
    type=ClusterCounts(several=False),
    metavar="K",
    help="Number of clusters [that of an 'n d k' file, or of the different --labels].",
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="Random seed [0]."
)
time_limit_option = click.option(
    "--time-limit",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="Stop after this long, with the best answer so far.",
)
solver_option = click.option(
    "--solver", metavar="NAME", default="highs", help="highs, glpk, cbc, scip or any Pyomo name."
)
metric_option = click.option(
    "--metric",
    metavar="NAME|FILE",
    help="euclidean; cosine, for texts and embeddings; geographic, for latitude and longitude; rca "
    "or mmc, to learn one from the links; or a file with a matrix [euclidean].",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def _column(name: str, help: str, multiple: bool = False) -> Callable[[Command], Command]:
    return click.option(name, metavar="COL", multiple=multiple, help=help)


def _values(name: str, metavar: str, help: str) -> Callable[[Command], Command]:
    return click.option(name, metavar=metavar, multiple=True, help=help)


def _rows(name: str, help: str) -> Callable[[Command], Command]:
    def convert(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
        numbers = [number.strip() for entry in given for number in entry.split(",")]
        if not all(map(str.isdecimal, numbers)):
            raise click.BadParameter("write row numbers, with commas between them.")
        return tuple(map(int, numbers))

    return click.option(name, metavar="N", multiple=True, callback=convert, help=help)


def _mark(name: str, marks: dict[str, str], help: str) -> Callable[[Command], Command]:
    def convert(context: click.Context, option: click.Parameter, given: str | None) -> str | None:
        if given is not None and marks.get(given, given) not in marks.values():
            raise click.BadParameter(f"choose from {', '.join(marks)}.")
        return given and marks.get(given, given)

    return click.option(name, metavar="|".join(marks), callback=convert, help=help)


def _percentage(text: str) -> float:
    number = text.removesuffix("%").strip()
    if not number.replace(".", "", 1).isdecimal():
        raise click.BadParameter(f"write a percentage such as 5 or 2.5, not {text!r}.")
    return float(number)


_INPUT_OPTIONS = [
    click.option("--constraints", type=INPUT_FILE, help="Links: a,b,kind[,weight] or 'ML 3 17'."),
    click.option("--must-link", type=INPUT_FILE, help="Bare pairs of rows that stay together."),
    click.option("--cannot-link", type=INPUT_FILE, help="Bare pairs of rows that stay apart."),
    click.option(
        "--count-from",
        type=click.IntRange(0, 1),
        metavar="0|1",
        help="The position that links give to the first row of data [0].",
    ),
    _column("--id", "The ids that links refer to. Without it, they are positions."),
    _column("--labels", "Known classes; blank where unknown. Different labels stay apart."),
    _column("--groups", "Rows with the same value stay together. Groups may share a cluster."),
    _column("--weights", "How much each row counts."),
    click.option("--size-min", metavar="N", help="Fewest rows in a cluster; 40,50,60 for each."),
    click.option("--size-max", metavar="N", help="Most rows in a cluster, given like --size-min."),
    click.option(
        "--balance",
        type=_percentage,
        metavar="PERCENT",
        help="Keep sizes this near their mean; 0 is as equal as whole rows allow.",
    ),
    _column("--load", "What each row adds to its cluster's size, such as hours of work."),
    _column("--ignore", "Leave this column out. Repeat it, or list several with commas.", True),
    _column("--use", "Also cluster on this column: numbers, categories, dates or vectors.", True),
    _column("--categorical", "Also cluster on this column, as categories even if numbers.", True),
    _column("--columns", "Cluster on just these columns, given like --ignore.", True),
    _rows("--use-row", "Cluster this row of the file, though it looks like a total."),
    _rows("--ignore-row", "Leave out this row of the file, numbered as in a spreadsheet."),
    click.option("--standardize", is_flag=True, help="Scale every column to variance 1."),
    click.option("--fill-missing", is_flag=True, help="Put the column's mean in empty cells."),
    _values("--date-format", "FORMAT", "How dates are written, such as %d/%m/%Y."),
    _values("--unknown", "VALUE", "What stands for 'no label' in --labels and --groups."),
    _values("--known", "VALUE", "A value such as -1 or NA that is a real label or category."),
    click.option("--sheet", metavar="NAME", help="The workbook's sheet that holds the data."),
    click.option("--constraints-sheet", metavar="NAME", help="The sheet that holds the links."),
    click.option(
        "--header-row",
        type=click.IntRange(0, 250),
        metavar="N",
        help="The row of column names, from 1; 0 for none. Detected by default.",
    ),
    click.option(
        "--first-row",
        type=click.IntRange(1, 250),
        metavar="N",
        help="The first row of data, below any titles and units. Detected by default.",
    ),
    click.option(
        "--hidden",
        type=click.Choice(["use", "skip"]),
        help="What to do with a workbook's hidden rows and columns.",
    ),
    _mark("--delimiter", DELIMITERS, "What separates DATA's cells. Detected by default."),
    _mark("--decimal", DECIMALS, "The decimal mark. Detected by default."),
    click.option("--encoding", metavar="NAME", help="For text in neither Unicode nor cp1252."),
]


def input_options(required: bool = True) -> Callable[[Command], Command]:
    """Add DATA and the input options, which reach the command as one ``source``.

    If DATA is not ``required`` and not given, ``source`` is None.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_source(**options: Any) -> Any:
            names = [field.name for field in fields(Source) if field.name != "metric"]
            given = {name: options.pop(name) for name in names}
            if options.get("metric") in METRIC_NAMES:  # The command gets its own option too.
                given["metric"] = options["metric"]
            if given["data"] is None and any(given.values()):
                raise click.UsageError("The input options need a DATA file.")
            if given["constraints_sheet"] and given["constraints"] is None:
                given["constraints"] = given["data"]
            return command(source=given["data"] and Source(**given), **options)

        decorated: Command = with_source
        for option in reversed(_INPUT_OPTIONS):
            decorated = option(decorated)
        return click.argument("data", type=INPUT_FILE, required=required)(decorated)

    return decorate


def as_words(source: Source) -> list[str]:
    """The input options that give ``source``, without DATA, as the words of a command."""
    words = []
    for field in fields(Source):
        flag, given = flag_of(field.name), getattr(source, field.name)
        if field.name == "data" or given is None or given is False:
            continue
        if given is True:
            words.append(flag)
            continue
        for value in given if isinstance(given, tuple) else [given]:
            words += [flag, str(word_for(field.name, value))]
    return words


def flag_of(name: str) -> str:
    """The option that sets a field of ``Source``."""
    return f"--{name.replace('_', '-')}"


def word_for(name: str, value: Any) -> Any:
    """The value as it is typed: a mark by its name, and anything else as it is."""
    marks = {"delimiter": DELIMITERS, "decimal": DECIMALS}.get(name, {})
    return next((word for word, mark in marks.items() if mark == value), value)


def load(
    source: Source, *outputs: Path | None, quiet: bool = False, units_matter: bool = True
) -> "Inputs":
    """Check that ``outputs`` are safe to write, read the files, and tell stderr how they were read.

    A ``quiet`` caller prints ``inputs.account()`` itself.
    From here on, a clash of constraints is reported with the user's ids.
    """
    check_outputs(outputs, source.paths)
    from linkmeans.data.io.inputs import read_inputs
    from linkmeans.reporting.terminal import warn

    inputs = read_inputs(source, units_matter=units_matter)
    click.get_current_context().meta["inputs"] = inputs
    if not quiet:
        warn("\n".join(inputs.account()))
    return inputs
