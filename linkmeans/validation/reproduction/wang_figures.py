"""The numbers behind Wang's Figures 2 to 4."""

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Floats
from linkmeans.validation.reproduction.wang_trials import SHARES


def accuracy_by_share(labels: pd.DataFrame) -> pd.DataFrame:
    """Figure 2, from the repetitions that tried every share, so that its points are paired."""
    keys = ["dataset", "method", "repetition"]
    swept = labels[labels.groupby(keys)["share"].transform("nunique") == len(SHARES)]
    points = swept.groupby(["dataset", "method", "share", "n_labelled"], sort=False)["greedy"]
    return points.agg(accuracy="mean", sd="std").reset_index()


def accuracy_by_radius(radii: pd.DataFrame, table5: pd.DataFrame) -> pd.DataFrame:
    """Figure 3. Its radius 0 is the ECs EM of Table 5, in the same repetitions."""
    swept = radii[["dataset", "repetition", "method"]].drop_duplicates()
    fits = pd.concat([table5.merge(swept).assign(radius=0.0), radii])
    points = fits.groupby(["dataset", "radius"], sort=False)["greedy"]
    return points.agg(accuracy="mean", sd="std").reset_index()


def mean_by_radius(by_radius: pd.DataFrame) -> pd.Series:
    return by_radius.groupby("radius")["accuracy"].mean()


def labels_needed(by_share: pd.DataFrame) -> pd.DataFrame:
    """Figure 4: the labels that each kind needs for the highest accuracy that both reach.

    The paper does not say at which accuracy it compares them; this choice favours neither.
    """
    rows = []
    for dataset, points in by_share.groupby("dataset", sort=False):
        curves = points.pivot_table("accuracy", "n_labelled", "method")
        target = curves[["constrained_em", "ecs_em"]].max().min()
        at_random, exemplars = (
            _first_reach(curves.index.to_numpy(float), curves[method].to_numpy(), target)
            for method in ("constrained_em", "ecs_em")
        )
        rows.append((dataset, target, at_random, exemplars))
    return pd.DataFrame(rows, columns=["dataset", "accuracy", "random_labels", "exemplar_labels"])


def label_ratio(needed: pd.DataFrame) -> float:
    """The paper's num_p / num_e, each summed over the data sets."""
    return needed["random_labels"].sum() / needed["exemplar_labels"].sum()


def _first_reach(counts: Floats, accuracies: Floats, target: float) -> float:
    """Where the line through the points first rises to ``target``."""
    at = int(np.argmax(accuracies >= target))
    last_two = slice(max(at - 1, 0), at + 1)
    return float(np.interp(target, accuracies[last_two], counts[last_two]))
