"""The result tables of Xia (2008), section 5, and Wang et al. (2017), as printed."""

from importlib.resources import files

import pandas as pd

PUBLISHED_TABLES = (
    "xia_objective",
    "xia_indices",
    "wang_table2",
    "wang_table3",
    "wang_table5",
    "wang_table6",
)

# Two counts are unreadable in our copy of the paper. Magic's looks like 15% of its rows; yeast's
# is taken as 20%, which balance pairs with the same 35% of must-linked rows.
UNREADABLE_COUNTS = {("magic", 2): {"n_must": 2854}, ("yeast", 2): {"n_cannot": 296}}


def published_table(name: str) -> pd.DataFrame:
    """Load a result table of the two papers, with their misprints.

    Parameters
    ----------
    name : str
        "xia_objective", "xia_indices", "wang_table2", "wang_table3", "wang_table5" or
        "wang_table6".

    Returns
    -------
    pandas.DataFrame
        Tidy. NaN is a cell that is unreadable or was left empty.

    Examples
    --------
    >>> from linkmeans.validation import published_table
    >>> published_table("wang_table5")["dataset"].nunique()
    18
    """
    if name not in PUBLISHED_TABLES:
        raise ValueError(f"There is no table {name!r}. Choose from {', '.join(PUBLISHED_TABLES)}.")
    with files(__package__).joinpath("tables").joinpath(f"{name}.csv").open("rb") as file:
        return pd.read_csv(file)


def xia_counts() -> dict[tuple[str, int], tuple[int, int]]:
    """The numbers of must-linked and cannot-linked rows, by data set and setting (1 or 2).

    Returns
    -------
    dict
        ``(n_must, n_cannot)`` for each ``(name, setting)``, as `sample_items` takes them.

    Examples
    --------
    >>> from linkmeans.validation import xia_counts
    >>> xia_counts()["page_blocks", 2]
    (1204, 820)
    """
    counts = {}
    for row in published_table("xia_objective").to_dict("records"):
        key = row["dataset"], row["setting"]
        row |= UNREADABLE_COUNTS.get(key, {})
        counts[key] = int(row["n_must"]), int(row["n_cannot"])
    return counts
