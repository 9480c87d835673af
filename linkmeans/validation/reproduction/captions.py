"""What the page and the plots of a reproduction call their tables and lines."""

import pandas as pd

Tables = dict[str, pd.DataFrame]

# The sections of the report, by table and measure.
TITLES = {
    ("xia_objective", "obj_ratio"): "Objective ratio: final SSE / initial SSE (lower is better)",
    ("xia_indices", "ari"): "Adjusted Rand index (higher is better)",
    ("xia_indices", "ri"): "Rand index (higher is better)",
    ("xia_indices", "mi"): "Mirkin's index, 1 − Rand (lower is better)",
    ("xia_indices", "hi"): "Hubert's index, 2 · Rand − 1 (higher is better)",
    ("xia_objective", "cpu_s"): "CPU seconds of one run, on different machines",
    ("wang_table5", "accuracy"): "Table 5: accuracy with 5% of the rows labelled",
    ("wang_table2", "accuracy"): "Table 2: accuracy under random pairs",
    ("wang_table3", "time_s"): "Table 3: seconds of one run, on different machines",
    ("wang_table6", "statistic"): "Equation (21): the Friedman aligned-rank statistic",
    ("wang_table6", "rank"): "Table 6: ranks, recomputed from the corrected Table 5",
    ("wang_table6", "aligned"): "Table 6: aligned values, recomputed from the corrected Table 5",
    ("wang_figure3", "best_radius"): "Figure 3: the radius of the highest accuracy",
    ("wang_figure4", "label_ratio"): "Figure 4: random labels needed for each exemplar",
}


def case_names(cells: pd.DataFrame) -> pd.Series:
    """Each cell's data set, with Xia's setting."""
    if "setting" not in cells:
        return cells["dataset"]
    return cells["dataset"] + " " + cells["setting"].astype(str)
