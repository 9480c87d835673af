"""The best k: the sharpest elbow among those that held-out links do not contradict.

The elbow knows the rows' geometry, and the links know what the user means by a cluster. A few links
are weak evidence, so they do not choose. They exclude each k that agrees with them clearly less
than another does, and the more links there are, the more they exclude.

The silhouette is shown as a second opinion. As the rule it finds a known k less often, since it
merges neighbouring clusters whenever others lie far off.
"""

import math
from dataclasses import replace

from linkmeans.algorithms.diagnostics.held_out_links import Agreement
from linkmeans.data.k_choice import KEvidence

_STANDARD_ERRORS = 2.0  # by which agreement must fall short, for a k to be contradicted
_LEAST_FALL = 1e-4  # the accuracy of a good search; a smaller fall is noise
_GREATEST_FALL = 30.0  # stands for a fall to zero
_NO_ELBOW = 1.0  # a further cluster gains just as much
_CLEAR_ELBOW = 3.0  # below it, a known k is missed as often as it is found
_WEAK_SILHOUETTE = 0.25  # "no substantial structure" in Kaufman and Rousseeuw (1990)


def fall(before: float, after: float, added_clusters: int) -> float:
    """By how much each added cluster lowers the logarithm of the objective."""
    if after >= before:
        return 0.0
    if after == 0:
        return _GREATEST_FALL
    return min(math.log(before / after) / added_clusters, _GREATEST_FALL)


def elbows(falls: dict[int, float]) -> dict[int, float]:
    """For each k but the last, the fall on reaching it over the greatest fall beyond it.

    Parting two real clusters gains much, and splitting one gains little. The ratio follows
    Krzanowski and Lai (1988), who divide by the next fall alone; one poor fit can make that zero.
    """
    ks = sorted(falls)
    return {
        k: max(_LEAST_FALL, falls[k]) / max(_LEAST_FALL, *(falls[j] for j in ks[place + 1 :]))
        for place, k in enumerate(ks[:-1])
    }


def judged(
    evidence: list[KEvidence], falls: dict[int, float], agreements: dict[int, Agreement]
) -> list[KEvidence]:
    """The ``evidence``, with each elbow and the verdict of the held-out links."""
    sharpness = elbows(falls)
    top = max(agreements.values(), key=lambda agreement: agreement.score, default=None)
    entries = []
    for entry in evidence:
        entry = replace(entry, elbow=sharpness.get(entry.k))
        if top is not None and entry.k in agreements:
            own = agreements[entry.k]
            # Chance differs from fold to fold, which can lift a perfect score just above 1.
            entry = replace(entry, agreement=min(own.score, 1.0))
            if top.score - own.score > _STANDARD_ERRORS * top.standard_error(own):
                entry = replace(entry, contradicted=True, note="held-out links speak against it")
        entries.append(entry)
    return entries


def best_of(evidence: list[KEvidence]) -> KEvidence:
    """An unknown elbow beats one that a later fall exceeds. Of equals the smallest k wins."""

    def merit(entry: KEvidence) -> tuple[float, float]:
        if entry.silhouette is None:  # There is only one cluster.
            return -math.inf, -math.inf
        return _NO_ELBOW if entry.elbow is None else entry.elbow, entry.silhouette

    return max(_in_the_running(evidence), key=merit)


def grounds(best: KEvidence, evidence: list[KEvidence]) -> str:
    """Why this k is the best, in a sentence."""
    rivals = [entry for entry in evidence if entry.outcome == "clustered" and entry is not best]
    if not rivals:
        return f"k = {best.k} is the only one that was clustered."
    if all(rival.contradicted for rival in rivals):
        return f"k = {best.k} agrees clearly best with held-out links."
    merit = "the sharpest elbow in the SSE"
    if best.elbow is None:
        merit = "the best silhouette, as the SSE shows no elbow"
        if any(rival.elbow is not None for rival in rivals):
            merit = "the best silhouette beyond those where the SSE still falls steeply"
    if any(rival.contradicted for rival in rivals):
        return f"k = {best.k} has {merit}, of those that held-out links allow."
    if best.agreement is not None:
        return f"k = {best.k} has {merit}; held-out links show no clear difference."
    return f"k = {best.k} has {merit}."


def doubts(best: KEvidence, evidence: list[KEvidence]) -> list[str]:
    """What speaks against the choice, in sentences."""
    found = []
    rivals = [entry for entry in _in_the_running(evidence) if entry is not best]
    if rivals and best.elbow is not None and best.elbow < _CLEAR_ELBOW:
        found.append("The elbow is slight, so another k may serve as well.")
    widths = {entry.k: entry.silhouette for entry in rivals if entry.silhouette is not None}
    if best.silhouette is not None:
        if widths and max(widths.values()) > best.silhouette:
            found.append(f"The silhouette is higher at k = {max(widths, key=widths.__getitem__)}.")
        if best.silhouette <= _WEAK_SILHOUETTE:
            found.append(f"A silhouette of {best.silhouette:.2f} means that the clusters overlap.")
    sharpest = max((entry.elbow for entry in evidence if entry.elbow is not None), default=math.inf)
    if len(evidence) > 1 and (best is evidence[-1] or sharpest < _NO_ELBOW):
        found.append("A larger k than was tried may be better still.")
    return found


def _in_the_running(evidence: list[KEvidence]) -> list[KEvidence]:
    return [entry for entry in evidence if entry.outcome == "clustered" and not entry.contradicted]
