"""What Wang et al. conclude, each judged by a rule that is stated with it."""

from collections.abc import Iterator

import pandas as pd
from scipy import stats

from linkmeans.validation.indices import friedman_aligned_ranks
from linkmeans.validation.published import published_table
from linkmeans.validation.reproduction.outcome import Claim, about_all, claim, everywhere
from linkmeans.validation.reproduction.verdicts import NOT_DECIDED
from linkmeans.validation.reproduction.wang_figures import label_ratio, mean_by_radius
from linkmeans.validation.reproduction.wang_trials import COMPARED_METHODS

_LEVEL = 0.05  # of every significance test, as in the paper
_DRAMATIC = 0.05  # a fall in accuracy
_UNSUPERVISED = {"cop_kmeans": "kmeans", "constrained_em": "em"}


def wang_claims(
    pairs: pd.DataFrame, table5: pd.DataFrame, tables: dict[str, pd.DataFrame]
) -> Iterator[Claim]:
    """The claims of sections 2.1, 4 and 5, from the runs of Tables 2 and 5 and the figures."""
    fits = table5.pivot(index=["dataset", "repetition"], columns="method")
    means = fits["greedy"].groupby("dataset").mean().round(12)[list(COMPARED_METHODS)]
    all_sets = published_table("wang_table5")["dataset"]
    harm = _constraints_can_harm(means)
    # One example shows that something can happen.
    yield harm if harm.verdict == "held" else about_all(harm, all_sets, _repetitions(table5))
    timed_sets = published_table("wang_table3")["dataset"]
    yield about_all(_constraints_cost_time(pairs), timed_sets, _repetitions(pairs))
    for found in (
        *_ambiguousness(fits),
        *_ecs_em_wins(means),
        *_more_labels_help(tables["figure2"]),
        *_propagation(mean_by_radius(tables["figure3"])),
        _fewer_labels_needed(tables["figure4"]),
    ):
        yield about_all(found, all_sets, _repetitions(table5))


def _repetitions(runs: pd.DataFrame) -> pd.Series:
    return runs.groupby("dataset")["repetition"].nunique()


def _fewer_labels_needed(needed: pd.DataFrame) -> Claim:
    ratio, saved = label_ratio(needed), needed["random_labels"] - needed["exemplar_labels"]
    top = saved.abs().idxmax()
    rest = label_ratio(needed.drop(top)) if len(needed) > 1 else None
    return claim(
        "Exemplars reach the same accuracy with fewer constraints (Figure 4).",
        ratio > 1,
        f"Exemplars need fewer on {(saved > 0).sum()} of {len(saved)} sets. Summed over the sets, "
        f"random labels need {ratio:.2f} times as many"
        + ("." if rest is None else f", and {rest:.2f} without {needed['dataset'][top]}."),
    )


def _constraints_can_harm(means: pd.DataFrame) -> Claim:
    losses = {ours: int((means[ours] < means[base]).sum()) for ours, base in _UNSUPERVISED.items()}
    return claim(
        "Pairwise constraints can give worse results than no constraints.",
        any(losses.values()),
        f"COP-kmeans is below k-means on {losses['cop_kmeans']} of {len(means)} sets, and "
        f"constrained EM below EM on {losses['constrained_em']}.",
    )


def _constraints_cost_time(pairs: pd.DataFrame) -> Claim:
    text = "Semi-supervised methods take longer than their unsupervised forms (Table 3)."
    if pairs.empty:
        return Claim(text, NOT_DECIDED, "Nothing was timed.")
    times = pairs.pivot_table("cpu_s", "dataset", "method", aggfunc="median")
    slower = [times[ours] > times[base] for ours, base in _UNSUPERVISED.items()]
    return everywhere(
        text, slower[0] & slower[1], "sets", ", for both EM and scikit-learn's k-means"
    )


def _ambiguousness(fits: pd.DataFrame) -> Iterator[Claim]:
    doubt = fits["ambiguousness"]
    gain = fits["greedy"]["constrained_em"] - fits["greedy"]["em"]
    # Sets differ in both, so only a draw's rank among the draws of its own set counts.
    ranks = pd.concat([doubt["constrained_em"], gain], axis=1).groupby("dataset").rank(pct=True)
    ranks -= ranks.groupby("dataset").transform("mean")
    text = "Ambiguous constraints explain why pairwise constraints can do harm."
    if not (ranks.std() > 0).all():
        yield Claim(text, NOT_DECIDED, "Too few repetitions differ.")
    else:
        test = stats.pearsonr(*ranks.to_numpy().T, alternative="less")
        yield claim(
            text,
            test.pvalue < _LEVEL,
            f"Within a set, the rank correlation of the labelled rows' ambiguousness (1) with "
            f"constrained EM's gain over EM is {test.statistic:.2f} (one-sided p = "
            f"{test.pvalue:.2g}). Coherence explains nothing: links from labels never conflict.",
        )
    means = doubt.groupby("dataset").mean()
    yield _sign_rank(
        "Exemplars are less ambiguous than random rows.",
        means["constrained_em"] - means["ecs_em"],
        f"Their mean ambiguousness is {means['ecs_em'].mean():.3f} against "
        f"{means['constrained_em'].mean():.3f}, and lower",
    )


def _ecs_em_wins(means: pd.DataFrame) -> Iterator[Claim]:
    ecs, averages = means["ecs_em"], means.mean()
    lead = ecs - means["constrained_em"]
    yield everywhere("ECs EM beats constrained EM on each set.", lead > 0, "sets")
    text = "ECs EM outperforms the corresponding method with pairwise constraints."
    yield _sign_rank(text, lead, f"Its mean lead over constrained EM is {lead.mean():+.4f}; ahead")
    text = "Exemplars ensure that constraints improve on the unsupervised method."
    yield everywhere(text, ecs > means["em"], "sets")
    wins = int((ecs == means.max(axis=1)).sum())
    yield claim(
        "ECs EM is the best of the five methods on 15 of 18 sets.",
        wins * 18 >= 15 * len(means),
        f"It is best, or tied for best, on {wins} of {len(means)}.",
    )
    yield claim(
        "ECs EM has the best average accuracy.",
        averages.idxmax() == "ecs_em",
        ", ".join(f"{method} {value:.4f}" for method, value in averages.items()) + ".",
    )
    test = friedman_aligned_ranks(means)
    first = COMPARED_METHODS[test.ranks.sum(axis=0).argmin()]
    yield claim(
        "The five methods differ significantly, and ECs EM ranks first (Table 6).",
        test.p_value < _LEVEL and first == "ecs_em",
        f"On our accuracies T = {test.statistic:.2f}, p = {test.p_value:.2g}; {first} is first.",
    )


def _more_labels_help(by_share: pd.DataFrame) -> Iterator[Claim]:
    curves = by_share.pivot_table("accuracy", "share", "method")
    steps = {
        method: ", ".join(f"{value:.3f}" for value in curves[method])
        for method in ("constrained_em", "ecs_em")
    }
    yield claim(
        "Accuracy rises gradually with the number of constraints (Figure 2).",
        all(curves[method].is_monotonic_increasing for method in steps),
        f"From {curves.index[0]:.0%} to {curves.index[-1]:.0%} labelled, the mean over the sets is "
        f"{steps['constrained_em']} for constrained EM, and {steps['ecs_em']} for ECs EM.",
    )
    means = by_share.pivot_table("accuracy", "dataset", "method").round(12)
    ahead = int((means["ecs_em"] > means["constrained_em"]).sum())
    yield claim(
        "Across numbers of constraints, ECs EM beats constrained EM on most sets (Figure 2).",
        2 * ahead > len(means),
        f"Its curve is higher on average on {ahead} of {len(means)}.",
    )


def _propagation(curve: pd.Series) -> Iterator[Claim]:
    peak = curve.idxmax()
    yield claim(
        "Propagation to a small radius raises accuracy (Figure 3).",
        curve[0.2] > curve[0.0],
        f"The mean over the sets is {curve[0.0]:.3f} without it, and {curve[0.2]:.3f} at 0.2.",
    )
    yield claim(
        "Accuracy is highest at the radius 0.2 (Figure 3).",
        peak == 0.2,
        f"The maximum is at {peak:g}, and {curve.max() - curve[0.2]:.4f} above the value at 0.2.",
    )
    fall = curve[0.2] - curve.iloc[-1]
    yield claim(
        "Beyond that radius, accuracy declines dramatically (Figure 3).",
        fall > _DRAMATIC,
        f"From 0.2 to {curve.index[-1]:g} it changes by {-fall:+.3f}; a fall of {_DRAMATIC} would "
        "count. A row here follows only its nearest exemplar, so neighbourhoods never conflict.",
    )


def _sign_rank(text: str, leads: pd.Series, lead_in: str) -> Claim:
    """Held if Wilcoxon's one-sided test finds the ``leads``, one for each set, to be positive."""
    p = stats.wilcoxon(leads[leads != 0], alternative="greater").pvalue if leads.any() else 1.0
    evidence = f"{lead_in} on {(leads > 0).sum()} of {len(leads)} sets (Wilcoxon p = {p:.2g})."
    return claim(text, p < _LEVEL, evidence)
