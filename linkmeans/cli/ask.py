"""``linkmeans ask``: a person says which rows belong together, and all rows are clustered."""

import sys
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from linkmeans.algorithms.methods import check_ingredients
from linkmeans.cli import INTERRUPTED
from linkmeans.cli.cluster_counts import ClusterCounts
from linkmeans.cli.method_options import problem_with_open_k
from linkmeans.cli.options import INPUT_FILE, OUTPUT_FILE, input_options, load, seed_option
from linkmeans.cli.outputs import Outputs
from linkmeans.data.files import check_outputs
from linkmeans.data.io.source import Source

if TYPE_CHECKING:
    from linkmeans.algorithms.guided.session import Session
    from linkmeans.data.io.answers_file import AnswersFile
    from linkmeans.data.io.inputs import Inputs
    from linkmeans.data.io.row_cells import RowCells

_USUAL_BATCH = 20  # questions; a larger batch learns less from each
_DOUBTS_SHOWN = 20


@click.command()
@click.option(
    "--answers",
    type=OUTPUT_FILE,
    required=True,
    help="The constraints file that keeps your answers. If it exists, the questions go on.",
)
@click.option(
    "-k",
    "--clusters",
    "k",
    type=ClusterCounts(several=False),
    metavar="K",
    help="Number of clusters [found from the answers].",
)
@click.option(
    "-n",
    "most",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"How many questions [until you quit; {_USUAL_BATCH} in a batch].",
)
@click.option(
    "--out", type=OUTPUT_FILE, help="Your rows with a cluster column [ANSWERS-clustered.csv]."
)
@click.option("--save-model", type=OUTPUT_FILE, help="Write a model for 'linkmeans predict'.")
@click.option(
    "--show", metavar="COL", multiple=True, help="Show just these columns, in this order."
)
@click.option(
    "--batch", type=OUTPUT_FILE, help="Write the next questions to a new file to fill in."
)
@click.option(
    "--take", type=INPUT_FILE, multiple=True, help="Add the verdicts of a filled-in batch."
)
@click.option(
    "--error-rate",
    type=click.FloatRange(0, 0.5, max_open=True),
    metavar="SHARE",
    help="The share of answers that may be wrong. A higher one brings more checks [0.02].",
)
@input_options()
@seed_option
def ask(
    source: Source,
    answers: Path,
    k: int | None,
    most: int | None,
    out: Path | None,
    save_model: Path | None,
    show: tuple[str, ...],
    batch: Path | None,
    take: tuple[Path, ...],
    error_rate: float | None,
    seed: int,
) -> None:
    """Cluster DATA your way, by answering "same or different?" about pairs of rows.

    Each answer is saved at once. Quit when the clusters have settled, and run the same command
    to go on. For example:

    \b
      linkmeans ask stock.csv --id name --answers answers.csv

    Others can answer in a spreadsheet:

    \b
      linkmeans ask stock.csv --id name --answers answers.csv --batch todo.csv
      (fill in the column "verdict" with same, different or unsure)
      linkmeans ask stock.csv --id name --answers answers.csv --take todo.csv
    """
    is_live = not (batch or take or most == 0)
    if is_live:
        _require_terminal()
    if batch and batch.exists():
        raise ValueError(f"{batch} exists, and may hold verdicts. Give --batch a new name.")
    if out is None and (take or not batch):
        out = _usual_output(answers)
    outputs = Outputs(rows=out, report=None, certificate=None, model=save_model)
    check_outputs([answers, batch, *outputs.paths], [*source.paths, *take])
    outputs.check_method("guided")
    inputs = load(source)
    if len(inputs.X) < 2:
        raise ValueError(f"{source.data} has only one row, so there is no pair to ask about.")

    from linkmeans.cli.interview import Interview
    from linkmeans.data.io.answers_file import AnswersFile
    from linkmeans.data.io.row_cells import RowCells
    from linkmeans.data.wording import counted
    from linkmeans.reporting.terminal import warn

    outputs.check_table(inputs)
    cells = RowCells(inputs, show)
    file = AnswersFile(answers, inputs)
    inputs = file.inputs_with_soft_links()
    if file.answers:
        warn(f"Going on from the {counted(len(file.answers), 'answer')} in {answers}.")
    options = {"random_state": seed} | ({} if error_rate is None else {"error_rate": error_rate})
    session = _start(inputs, file, k, options)
    for path in take:
        _take(path, session, file, inputs)
    if is_live:
        try:
            Interview(session, file, inputs, cells).run(most)
        except KeyboardInterrupt:
            warn(f"\nInterrupted. Your answers are in {answers}. Run the same command to go on.")
            raise SystemExit(INTERRUPTED) from None
    if any(outputs.paths):
        _finish(session, file, inputs, outputs)
    if batch:
        _write_batch(batch, _USUAL_BATCH if most is None else most, session, inputs, cells)


def _require_terminal() -> None:
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise ValueError(
            "'linkmeans ask' needs a terminal for its input and output. Without one, --batch FILE "
            "writes questions to fill in, --take FILE reads them back, and -n 0 clusters by the "
            "answers so far."
        )


def _usual_output(answers: Path) -> Path:
    """A name beside the answers that is free, or holds an untouched output of ours."""
    from linkmeans.data.io.overwriting import is_sealed

    endings = ("" if number == 1 else f"-{number}" for number in count(1))
    paths = (answers.parent / f"{answers.stem}-clustered{ending}.csv" for ending in endings)
    return next(path for path in paths if not path.exists() or is_sealed(path))


def _start(
    inputs: "Inputs", file: "AnswersFile", k: int | None, options: dict[str, Any]
) -> "Session":
    from linkmeans.algorithms.guided.session import Session

    k = k or inputs.n_clusters
    problem = problem_with_open_k(inputs) if k is None else inputs.problem(k)
    check_ingredients("guided", problem)
    return Session(problem, file.answers, find_k=k is None, **options)


def _take(path: Path, session: "Session", file: "AnswersFile", inputs: "Inputs") -> None:
    """Add a batch's answers, bar those that are known: a batch may come back more than once."""
    from linkmeans.data.io.batch_file import read_batch
    from linkmeans.data.wording import counted
    from linkmeans.reporting.terminal import warn

    replies, n_open = read_batch(path, inputs)
    known = {(frozenset((a, b)), same) for a, b, same in file.answers}
    new = [(a, b, same) for a, b, same in replies if (frozenset((a, b)), same) not in known]
    file.add(new)
    for reply in new:
        session.answer(*reply)
    warn(
        f"Took {counted(len(new), 'answer')} from {path}. "
        f"Known already: {len(replies) - len(new):,}. Still blank: {n_open:,}."
    )


def _write_batch(
    path: Path, most: int, session: "Session", inputs: "Inputs", cells: "RowCells"
) -> None:
    from linkmeans.data.io.batch_file import write_batch
    from linkmeans.data.wording import counted
    from linkmeans.reporting.terminal import warn

    pairs = session.next_pairs(most)
    if not pairs:
        warn(f"There is no question to ask, so {path} was not written.")
        return
    write_batch(path, pairs, inputs, cells)
    warn(f"Wrote {counted(len(pairs), 'question')} to {path}.")
    warn("Fill in its column verdict with same, different or unsure. Then give it as --take.")


def _finish(session: "Session", file: "AnswersFile", inputs: "Inputs", outputs: Outputs) -> None:
    """Cluster by all that is known, write the rows, and list the answers that did not fit."""
    from linkmeans.algorithms.runtime.progress import progress
    from linkmeans.data.errors import Interrupted
    from linkmeans.reporting.answer import print_summary
    from linkmeans.reporting.terminal import print_table, say, warn

    try:
        with progress("clustering"):
            result = session.result()
    except Interrupted as stop:
        result = stop.result
    file.mark(session.doubts(result.labels))
    remarks = outputs.save(inputs, result, None)
    problem = session.problem.replace(n_clusters=len(result.centers))
    say()
    print_summary(inputs, problem, result, None, None)
    if file.doubted:
        rows = [
            [f"{inputs.name(a)}  ↔  {inputs.name(b)}", "same" if same else "different"]
            for a, b, same in file.doubted[:_DOUBTS_SHOWN]
        ]
        title = f"\nThe clusters go against these answers. {file.path} marks all such as doubted:"
        print_table(["Rows", "Answer"], rows, title)
        if not session.find_k and not all(same for _, _, same in file.doubted):
            remarks.append("If those rows do differ, try a larger -k, or leave it out.")
    for remark in remarks:
        warn(remark)
    if result.stop_reason == "interrupted":
        raise SystemExit(INTERRUPTED)
