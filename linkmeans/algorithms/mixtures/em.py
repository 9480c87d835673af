"""Shental's constrained EM: Wang et al. 2017, (7) to (17), as corrected in the manual's errata.

Without links it is plain EM, and with links between exemplars it is ECs EM.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from linkmeans.algorithms.colouring.belief_propagation import BeliefPropagation
from linkmeans.algorithms.mixtures.alternation import Iteration
from linkmeans.algorithms.mixtures.gaussians import Gaussians, partition_moments
from linkmeans.algorithms.mixtures.inference.field import MarkovField
from linkmeans.algorithms.mixtures.inference.messages import normalise
from linkmeans.algorithms.runtime.pieces import pieces
from linkmeans.data.arrays import Floats, Ints

_LEAST_COUNT = 1e-14  # keeps the weight of an abandoned component positive
_SHORT_ROW = 32  # columns
_ROUNDING = 1e-12  # relative; a smaller loss of likelihood is none
_MOST_STALLED = 3  # iterations in a row without a new best estimate of the likelihood
# The search for the mixing weights. At a curvature of 1, a slope g leaves g²/2 to gain.
_MOST_EVALUATIONS = 20
_SLOPE_SHARE = 0.1  # of √tol, so that what is left is far below EM's own tolerance
_LEAST_SLOPE = 1e-6  # Below it, rounding decides.


@dataclass(frozen=True)
class Mixture:
    """(7): the components and the logarithms of their mixing weights."""

    log_weights: Floats
    gaussians: Gaussians

    def costs(self, X: Floats) -> Floats:
        """(n, k) minus the logarithm of each term of (7), for rows without links."""
        return -(self.gaussians.log_densities(X.T).T + self.log_weights)


@dataclass(frozen=True)
class Posterior:
    """What the E-step finds. b_c is closure c's density under a component, times its weight."""

    responsibilities: Floats  # (k, n) the marginals r of each row's closure
    counts: Floats  # (k,) Σ_c r_ck, where a closure counts once
    log_evidence: float  # log Σ_valid ∏_c b_c
    exact: bool
    evidence: Floats  # (nodes, k) log b_c of the field's nodes
    propagation: BeliefPropagation | None  # which the next E-step carries on


class Prior(NamedTuple):
    """The labels' distribution under the mixing weights π alone."""

    log_weights: Floats
    log_partition: float  # log Z(π), where Z is the chance that a draw keeps the links
    expected_counts: Floats  # (k,) of closures in each component
    exact: bool


class Sample:
    """Weighted rows under a field of links.

    A free row of weight w counts as w rows. A linked row's density is raised to the power w.
    """

    def __init__(self, X: Floats, weights: Floats, field: MarkovField) -> None:
        self.X = X
        self.weights = weights
        self.field = field
        self.free_weights = weights.copy()
        self.free_weights[field.rows] = 0.0

    @cached_property
    def columns(self) -> Floats:
        """(d, n) the rows as ``Gaussians`` takes them. Only short rows are worth a copy."""
        return self.X.T if self.X.shape[1] > _SHORT_ROW else np.ascontiguousarray(self.X.T)

    def estimate(self, labels: Ints, covariance_type: str, ridge: float) -> Mixture:
        """The mixture of a partition. An empty cluster starts as one row spread like all."""
        X, weights, k = self.X, self.weights, self.field.k
        means, scatters, masses = partition_moments(X, weights, labels, k, covariance_type)
        empty = np.bincount(labels, weights, k) == 0
        if empty.any():
            mean, scatter, mass = partition_moments(
                X, weights / len(X), np.zeros_like(labels), 1, covariance_type
            )
            means[empty] = mean
            masses[empty] = mass
            if covariance_type == "tied":
                scatters += np.count_nonzero(empty) * scatter
            else:
                scatters[empty] = scatter
        gaussians = Gaussians.of_scatters(means, scatters, masses, covariance_type, ridge)
        return Mixture(np.log(masses / masses.sum()), gaussians)

    def expect(
        self, mixture: Mixture, earlier: BeliefPropagation | None = None, valid: Ints | None = None
    ) -> Posterior:
        """The E-step (9): each closure draws one component, and only valid draws count.

        ``earlier`` and ``valid`` are as for ``MarkovField.marginals``.
        """
        field = self.field
        table = mixture.gaussians.log_densities(self.columns)
        evidence = field.pool(table, self.weights) + mixture.log_weights
        nodes = field.marginals(evidence, earlier=earlier, valid=valid)
        log_evidence = nodes.log_partition
        # The table is large, so a softmax turns it into the responsibilities in place.
        for rows in pieces(table.shape[1], field.k):
            block = table[:, rows]
            block += mixture.log_weights[:, None]
            tops = block.max(axis=0)
            block -= tops
            totals = np.exp(block, out=block).sum(axis=0)
            block /= totals
            log_evidence += self.free_weights[rows] @ (tops + np.log(totals))
        field.spread(nodes.probabilities, table)
        counts = table @ self.free_weights + nodes.probabilities.sum(axis=0)
        return Posterior(table, counts, log_evidence, nodes.exact, evidence, nodes.propagation)

    def prior(self, log_weights: Floats) -> Prior:
        evidence = np.tile(log_weights, (len(self.field.closures), 1))
        nodes = self.field.marginals(evidence, prior=True)
        counts = nodes.probabilities.sum(axis=0) + self.free_weights.sum() * np.exp(log_weights)
        return Prior(log_weights, nodes.log_partition, counts, nodes.exact)

    def best_prior(self, counts: Floats, previous: Floats, tol: float) -> Prior:
        """The M-step for π, from log π = ``previous``: maximise Σ_k counts_k·log π_k − log Z(π).

        The paper's (13) is the maximum only where no closures are linked, so that Z is 1.
        """
        counts = counts + _LEAST_COUNT
        if not self.field.shapes_prior:
            return Prior(np.log(counts / counts.sum()), 0.0, counts, exact=True)
        # In these units the curvature is near 1, so a step or two are enough.
        units = 1 / np.sqrt(np.maximum(counts, self.free_weights.sum() * np.exp(previous)))
        visited: list[Prior] = []

        def loss(prior: Prior) -> float:
            return float(prior.log_partition - counts @ prior.log_weights)

        def loss_and_gradient(step: Floats) -> tuple[float, Floats]:
            prior = self.prior(normalise(previous + units * step)[0])
            visited.append(prior)
            return loss(prior), units * (prior.expected_counts - counts)

        slope = max(_SLOPE_SHARE * np.sqrt(tol), _LEAST_SLOPE)
        options = {"maxfun": _MOST_EVALUATIONS, "gtol": slope, "ftol": 0.0}
        no_step = np.zeros(len(counts))
        minimize(loss_and_gradient, no_step, jac=True, method="L-BFGS-B", options=options)
        return min(visited, key=loss)


def em_steps(
    sample: Sample, mixture: Mixture, labels: Ints, ridge: float, tol: float
) -> Iterator[Iteration]:
    """Each mixture and its posterior, until the log-likelihood per row changes under ``tol``.

    As in scikit-learn, one more step follows that change. Approximate inference sets out from
    the valid ``labels``, and decoding falls back on them.
    """
    yield Iteration((mixture, None), np.nan, labels, exact=False)
    covariance_type = mixture.gaussians.covariance_type
    has_links = len(sample.field.rows) > 0
    posterior = sample.expect(mixture, valid=labels)
    log_likelihood = posterior.log_evidence - sample.prior(mixture.log_weights).log_partition
    change, best, n_stalled = np.inf, -np.inf, 0
    while True:
        gaussians = Gaussians.estimate(
            sample.columns, posterior.responsibilities, sample.weights, covariance_type, ridge
        )
        prior = sample.best_prior(posterior.counts, mixture.log_weights, tol)
        mixture = Mixture(prior.log_weights, gaussians)
        earlier = posterior.propagation
        posterior = sample.expect(mixture, earlier)
        previous = log_likelihood
        log_likelihood = posterior.log_evidence - prior.log_partition
        exact = prior.exact and posterior.exact

        # The ridge is not part of the likelihood, so near the end a step can lose. It is not
        # taken, except in plain EM, which follows scikit-learn to the letter.
        lost = previous - log_likelihood > _ROUNDING * abs(previous)
        is_first_step = change == np.inf
        if lost and exact and has_links and not is_first_step:
            return
        yield Iteration((mixture, posterior), -log_likelihood, labels, exact)
        # Messages that never settle make the estimate waver by more than ``tol``.
        n_stalled = 0 if exact or log_likelihood > best else n_stalled + 1
        best = max(best, log_likelihood)
        if change < tol or n_stalled == _MOST_STALLED:
            return
        change = abs(log_likelihood - previous) / sample.weights.sum()
