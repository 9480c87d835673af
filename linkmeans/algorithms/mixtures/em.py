"""Shental's constrained EM: Wang et al. 2017, (7) to (17), as corrected in docs/errata.md.

Without links it is plain EM, and with links between exemplars it is ECs EM.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from linkmeans.algorithms.mixtures.alternation import Iteration
from linkmeans.algorithms.mixtures.gaussians import Gaussians, partition_moments
from linkmeans.algorithms.mixtures.inference.field import Field
from linkmeans.algorithms.mixtures.inference.tangle import normalise
from linkmeans.algorithms.runtime.pieces import pieces
from linkmeans.data.arrays import Floats, Ints

_LEAST_COUNT = 1e-14  # keeps the weight of an abandoned component positive
_ROUNDING = 1e-12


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
    """What the E-step finds."""

    responsibilities: Floats  # (k, n) the marginals r of each row's closure
    counts: Floats  # (k,) Σ_c r_ck, where a closure counts once
    log_evidence: float  # log Σ_valid ∏_c b_c
    exact: bool
    evidence: Floats  # (nodes, k) log b_c of the field's nodes


class Sample:
    """Weighted rows under a field of links.

    A free row of weight w counts as w rows. A linked row's density is raised to the power w.
    """

    def __init__(self, X: Floats, weights: Floats, field: Field) -> None:
        self.columns, self.weights, self.field = np.ascontiguousarray(X.T), weights, field
        self.free = weights.copy()
        self.free[field.rows] = 0.0

    def estimate(self, labels: Ints, covariance_type: str, ridge: float) -> Mixture:
        """The mixture of a partition. An empty cluster starts as the whole sample."""
        X, weights, k = self.columns.T, self.weights, self.field.k
        means, scatters, masses = partition_moments(X, weights, labels, k, covariance_type)
        empty = np.bincount(labels, weights, k) == 0
        if empty.any():
            whole = partition_moments(X, weights / len(X), 0 * labels, 1, covariance_type)
            means[empty], masses[empty] = whole[0], whole[2]
            if covariance_type == "tied":
                scatters += np.count_nonzero(empty) * whole[1]
            else:
                scatters[empty] = whole[1]
        gaussians = Gaussians.of_scatters(means, scatters, masses, covariance_type, ridge)
        return Mixture(np.log(masses / masses.sum()), gaussians)

    def expect(self, mixture: Mixture) -> Posterior:
        """The E-step (9): each closure draws one component, and only valid draws count."""
        field, table = self.field, mixture.gaussians.log_densities(self.columns)
        evidence = field.pool(table, self.weights) + mixture.log_weights
        nodes = field.marginals(evidence)
        log_evidence = nodes.log_partition
        for rows in pieces(table.shape[1], field.k):
            block = table[:, rows]
            block += mixture.log_weights[:, None]
            tops = block.max(axis=0)
            block -= tops
            totals = np.exp(block, out=block).sum(axis=0)
            block /= totals
            log_evidence += self.free[rows] @ (tops + np.log(totals))
        field.spread(nodes.probabilities, table)
        counts = table @ self.free + nodes.probabilities.sum(axis=0)
        return Posterior(table, counts, log_evidence, nodes.exact, evidence)

    def decode(self, mixture: Mixture, current: Ints) -> Ints:
        """The jointly likeliest labels, as separate choices could break a cannot-link."""
        table = mixture.gaussians.log_densities(self.columns)
        return self.field.decode(table, self.weights, current, mixture.log_weights)

    def prior(self, log_weights: Floats) -> tuple[float, Floats, bool]:
        """log Z(π); its gradient, which is the counts that π expects; and if these are exact."""
        evidence = np.tile(log_weights, (len(self.field.closures), 1))
        nodes = self.field.marginals(evidence, prior=True)
        counts = nodes.probabilities.sum(axis=0) + self.free.sum() * np.exp(log_weights)
        return nodes.log_partition, counts, nodes.exact

    def mixing_weights(
        self, counts: Floats, previous: Floats, tol: float
    ) -> tuple[Floats, float, bool]:
        """log π that maximises Σ_k counts_k·log π_k − log Z(π) to within ``tol``, not (13).

        Also returns log Z there, and whether that is exact.
        """
        counts = counts + _LEAST_COUNT
        if not self.field.linked.any():
            return np.log(counts / counts.sum()), 0.0, True
        # In these units the curvature is near 1, so a step or two are enough.
        units = 1 / np.sqrt(np.maximum(counts, self.free.sum() * np.exp(previous)))
        visited = []

        def loss(step: Floats) -> tuple[float, Floats]:
            log_weights = normalise(previous + units * step)[0]
            log_z, expected, exact = self.prior(log_weights)
            visited.append((float(log_z - counts @ log_weights), log_weights, log_z, exact))
            return visited[-1][0], units * (expected - counts)

        options = {"maxfun": 20, "gtol": max(np.sqrt(tol) / 10, 1e-6), "ftol": 0.0}
        minimize(loss, np.zeros(len(counts)), jac=True, method="L-BFGS-B", options=options)
        return min(visited, key=lambda visit: visit[0])[1:]


def em_steps(
    sample: Sample, mixture: Mixture, labels: Ints, ridge: float, tol: float
) -> Iterator[Iteration]:
    """Each mixture and its posterior, until the log-likelihood per row changes under ``tol``.

    The valid ``labels`` are only handed on, for decoding to fall back on.
    """
    yield Iteration((mixture, None), np.nan, labels, exact=False)
    posterior = sample.expect(mixture)
    log_likelihood = posterior.log_evidence - sample.prior(mixture.log_weights)[0]
    covariance_type, change = mixture.gaussians.covariance_type, np.inf
    while True:
        gaussians = Gaussians.estimate(
            sample.columns, posterior.responsibilities, sample.weights, covariance_type, ridge
        )
        log_weights, log_z, exact = sample.mixing_weights(
            posterior.counts, mixture.log_weights, tol
        )
        mixture = Mixture(log_weights, gaussians)
        posterior = sample.expect(mixture)
        previous, log_likelihood = log_likelihood, posterior.log_evidence - log_z
        exact = exact and posterior.exact

        # The ridge is not part of the likelihood, so near the end a step can lose. It is not
        # taken, except in plain EM, which follows scikit-learn to the letter.
        lost = previous - log_likelihood > _ROUNDING * abs(previous)
        if lost and exact and len(sample.field.rows) and change < np.inf:
            return
        yield Iteration((mixture, posterior), -log_likelihood, labels, exact)
        if change < tol:
            return
        change = abs(log_likelihood - previous) / sample.weights.sum()
