"""The options in which a ``verify`` command differs from the run that made its certificate.

The record in a certificate is anyone's text. It is only ever printed, and never applied.
"""

import shlex
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from linkmeans.cli.method_options import METRIC_WORDS
from linkmeans.cli.options import flag_of, word_for
from linkmeans.data.io.source import LINK_FILES, METRIC_NAMES, Source

if TYPE_CHECKING:
    from linkmeans.data.certificate import Certificate
    from linkmeans.data.io.inputs import Inputs

_LONGEST_VALUE = 30_000  # characters: the names of thousands of columns
_MOST_VALUES = 100  # of an option that may be repeated
_UNKNOWN = "..."  # stands for a value that is not recorded, or not safe to print


@dataclass
class Hint:
    """Options to add, each as a shell takes it, and the names of those to leave out."""

    add: list[str] = field(default_factory=list)
    leave_out: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        """Lines to append to a message. There are none if no option differs."""
        lines = [""]
        if self.add or self.leave_out:
            lines.append("The certificate says that it was made with other options.")
        if self.leave_out:
            lines.append(f"Leave out: {' '.join(self.leave_out)}")
        if self.add:
            lines.append("If these describe your problem, add:")
            lines.append(f"  {' '.join(self.add)}")
        if any(option.endswith(f" {_UNKNOWN}") for option in self.add):
            lines.append(f"For {_UNKNOWN} put the value that the clustering was made with.")
        return "\n".join(lines)


def record(inputs: "Inputs", metric: str | None) -> dict[str, Any]:
    """What ``cluster`` notes of its options, fit for JSON."""
    return inputs.record() | _files(inputs.source, metric)


def compare(
    certificate: "Certificate",
    source: Source,
    k: int | None,
    metric: str | None,
    inputs: "Inputs | None",
) -> Hint:
    """How to change the options given. ``inputs`` is None if the files could not be read."""
    given = {option.name: getattr(source, option.name) for option in fields(Source)}
    given |= _files(source, metric)
    recorded = dict(certificate.reading)
    # Without a record, the arrays still show that there were weights or a metric.
    for name, array in (("weights", certificate.sample_weight), ("metric", certificate.metric)):
        if array is not None and recorded.get(name) is None:
            recorded[name] = given[name] or _UNKNOWN
    if certificate.metric is None and recorded.get("metric") not in METRIC_NAMES:
        recorded["metric"] = None

    hint = Hint()
    if k not in (None, certificate.n_clusters):
        hint.leave_out.append("-k")
        hint.add.append(f"-k {_quoted(certificate.n_clusters)}")
    for name, value in given.items():
        if name in ("data", "columns", "ignore", "use") or name not in recorded:
            continue
        if not _agree(name, value, recorded[name]):
            _change(hint, name, value, recorded[name])
    _compare_columns(hint, recorded, source, inputs)
    return hint


def _files(source: Source, metric: str | None) -> dict[str, str | None]:
    """The paths as text. Links on a sheet of the data's own workbook have no path to give."""
    paths = {name: str(path) for name, path in source.link_files.items() if path != source.data}
    return dict.fromkeys(LINK_FILES) | paths | {"metric": None if metric == "euclidean" else metric}


def _agree(name: str, given: Any, recorded: Any) -> bool:
    if isinstance(given, tuple) and isinstance(recorded, list):
        return sorted(map(str, given)) == sorted(map(str, recorded))
    if not (isinstance(given, str) and isinstance(recorded, str)):
        return given == recorded
    # A file may have been moved or renamed since.
    if name in (*LINK_FILES, "metric") and {given, recorded}.isdisjoint(METRIC_WORDS):
        return True
    return given.casefold() == recorded.casefold()


def _change(hint: Hint, name: str, given: Any, recorded: Any) -> None:
    option = flag_of(name)
    if _is_set(given):
        hint.leave_out.append(option)
    if recorded is True:
        hint.add.append(option)
    elif isinstance(recorded, list):
        hint.add += [f"{option} {_quoted(value)}" for value in recorded[:_MOST_VALUES]]
    elif _is_set(recorded):
        hint.add.append(f"{option} {_quoted(word_for(name, recorded))}")


def _is_set(value: Any) -> bool:
    return value is not None and value is not False and value not in ((), [])


def _compare_columns(
    hint: Hint, recorded: dict[str, Any], source: Source, inputs: "Inputs | None"
) -> None:
    columns = recorded.get("columns")
    if not isinstance(columns, list) or not all(isinstance(name, str) for name in columns):
        return
    if inputs is not None and source.roles.keys().isdisjoint(hint.leave_out):
        # The options that are hinted at already may set aside the columns that are too many.
        roles = [recorded.get(role) for role in ("id", "labels", "groups", "weights", "load")]
        aside = {name.casefold() for name in roles if isinstance(name, str) and name not in columns}
        used = inputs.record()["columns"]
        if [name for name in used if name.casefold() not in aside] == columns:
            return
    if source.columns:
        hint.leave_out.append("--columns")
    if source.use:
        hint.leave_out.append("--use")
    if source.ignore:
        hint.leave_out.append("--ignore")
    if any("," in name for name in columns) and sum(map(len, columns)) <= _LONGEST_VALUE:
        hint.add += [f"--columns {_quoted(name)}" for name in columns]
    else:
        hint.add.append(f"--columns {_quoted(','.join(columns))}")


def _quoted(value: Any) -> str:
    text = str(value) if isinstance(value, str | int | float) else _UNKNOWN
    return shlex.quote(text) if text.isprintable() and len(text) <= _LONGEST_VALUE else _UNKNOWN
