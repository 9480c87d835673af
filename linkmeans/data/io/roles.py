"""Which columns are clustered: those that the options name, and those beyond doubt."""

from dataclasses import dataclass, field

from linkmeans.data.io.cells import tidy
from linkmeans.data.io.evidence import examine_table
from linkmeans.data.io.features import vector_width
from linkmeans.data.io.places import place_columns
from linkmeans.data.io.questions import option, options
from linkmeans.data.io.sheet import Sheet
from linkmeans.data.io.source import Source

_DOUBTS_SHOWN = 30  # the options to paste name them all


@dataclass
class Roles:
    """What each column is for. Columns are places in the sheet."""

    named: dict[str, int]  # by --id, --labels, --groups, --weights and --load
    categorical: list[int]
    features: list[int] = field(default_factory=list)
    left_out: dict[int, str] = field(default_factory=dict)  # on conclusive evidence, with a reason
    in_doubt: dict[int, str] = field(default_factory=dict)


def assign_roles(sheet: Sheet, source: Source) -> Roles:
    """Follow the options, and judge the other columns by the evidence."""
    named = {flag: sheet.find(name, flag) for flag, name in source.roles.items()}
    roles = Roles(named, find_all(sheet, source.categorical, "--categorical"))
    ignored = find_all(sheet, source.ignore, "--ignore")
    used = find_all(sheet, source.columns, "--columns") + find_all(sheet, source.use, "--use")
    used += roles.categorical
    # A load is a measurement, so it may be clustered on as well.
    aside = {at for flag, at in named.items() if flag != "--load" or at not in used}.union(ignored)
    if both := aside.intersection(used):
        raise ValueError(f"Column {sheet.names[min(both)]} is to be used, but also set aside.")

    if source.metric == "geographic":
        if roles.categorical:
            raise ValueError("--metric geographic takes no --categorical column.")
        roles.features = place_columns(sheet, list(dict.fromkeys(used)), aside)
    elif source.columns:
        roles.features = list(dict.fromkeys(used))
    elif sheet.layout.declared:
        roles.features = [place for place in sheet.columns if place not in aside]
    else:
        hidden = sheet.hidden_to_skip(aside.union(used), source.hidden)
        roles.left_out = dict.fromkeys(hidden, "hidden")
        _judge(sheet, roles, aside.union(hidden), set(used))
    if not roles.features and not roles.in_doubt:
        found = "; ".join(f"{sheet.names[at]}: {reason}" for at, reason in roles.left_out.items())
        raise ValueError(
            f"{sheet.path} has no column of numbers to cluster ({found or 'all are set aside'}). "
            "Name columns of categories or dates with --use, or the separator with --delimiter."
        )
    return roles


def column_question(sheet: Sheet, roles: Roles) -> str:
    """Names every column in doubt, and the options that settle them."""
    doubts = list(roles.in_doubt.items())
    these, them = ("this column is", "it") if len(doubts) == 1 else ("these columns are", "them")
    lines = [f"{sheet.path}: say whether {these} to be clustered."]
    lines += [f"  Column {sheet.names[at]} {reason}" for at, reason in doubts[:_DOUBTS_SHOWN]]
    if len(doubts) > _DOUBTS_SHOWN:
        lines.append(f"  ... and {len(doubts) - _DOUBTS_SHOWN:,} more")

    names = [reference(sheet, place) for place in roles.in_doubt]
    lines.append(f"To leave {them} out, add:   {options('--ignore', names)}")
    lines.append(f"To cluster on {them}, add:  {options('--use', names)}")
    for place, name in zip(roles.in_doubt, names, strict=True):
        if vector_width(sheet, place):
            lines.append(f"To cluster on the vectors alone, add:  {option('--columns', name)}")
    for place, name in zip(roles.in_doubt, names, strict=True):
        if "--id" not in roles.named and _names_rows(sheet, place):
            lines.append(f"If {name} names the rows, add:  {option('--id', name)}")
            break
    if len(doubts) > 1:
        lines.append("Each column may go in a different one of these options.")
    return "\n".join(lines)


def reference(sheet: Sheet, column: int) -> str:
    """How an option names the column: by its name, or its number if the name is not its own."""
    name = sheet.names[column]
    return name if sheet.names.count(name) == 1 else str(column + 1)


def _judge(sheet: Sheet, roles: Roles, aside: set[int], used: set[int]) -> None:
    """Sort the columns that no option names into features, those left out, and those in doubt.

    Each is judged as if no option were given, so that an answer raises no new question.
    """
    for place, finding in examine_table(sheet).items():
        if place in aside:
            continue
        if finding is None or place in used:
            roles.features.append(place)
        elif finding.conclusive:
            roles.left_out[place] = finding.reason
        else:
            roles.in_doubt[place] = finding.reason


def _names_rows(sheet: Sheet, column: int) -> bool:
    """Whether ``--id`` would take the column."""
    if vector_width(sheet, column):
        return False
    cells = set(map(tidy, sheet.text(column)))
    return len(cells) == len(sheet) and "" not in cells


def find_all(sheet: Sheet, given: tuple[str, ...], flag: str) -> list[int]:
    """The columns of an option that may be repeated, or list several names with commas."""
    whole_names = {name.casefold() for name in sheet.names}
    names = []
    for entry in given:
        names += [entry] if entry.casefold() in whole_names else entry.split(",")
    return [sheet.find(name, flag) for name in names]
