"""Estimating the noise level, apart from any fit.

A residual mixes noise with the detail that a fit missed. The two part at short range, where the
signal's differences shrink with distance and the noise's do not. So small patches of neighbours
are modelled as a trend, a random function with the variogram distance**power, and noise.
"""

import numpy as np
from scipy.special import softmax

from lapgraph._input import Floats
from lapgraph._regress.nodes import FEW_NODES, Nodes

_MAX_CONTRASTS = 5000
_LOG_RATIOS = np.arange(-30, 10, 0.05)  # Of the noise's variance to the signal's.


def estimate_noise_variance(nodes: Nodes, scatter: Floats, scatter_dof: float) -> Floats:
    """The noise variance at unit mass, for each output.

    `scatter` is the sum of squares among observations that share a node, which is noise alone.
    The estimate is the posterior mean under the restricted likelihood.
    """
    nodes = nodes.labeled().patches
    if nodes.size < FEW_NODES:
        return scatter / max(scatter_dof, 1)
    mass_unit = nodes.mass.mean()
    distances, contrasts, values, powers = _patches(nodes, mass_unit)
    # Patches overlap when nodes are few, and then hold less evidence than they seem to.
    evidence = min(1.0, nodes.size / values[..., 0].size)

    log_posteriors, variances = [], []
    for power in powers:
        covariance = distances**power * (1 if power > 2 else -1)
        signal, axes = np.linalg.eigh(contrasts.mT @ covariance @ contrasts)
        # Each of these is the square of an independent normal, of variance a * signal + noise.
        squares = (axes.mT @ (contrasts.mT @ values)).reshape(signal.size, -1) ** 2
        signal, counts, squares = _binned(signal.ravel(), squares)
        log_posterior, variance = _posterior(
            np.append(signal, 0),
            np.append(evidence * counts, scatter_dof),
            np.vstack([evidence * squares, scatter / mass_unit]),
        )
        log_posteriors.append(log_posterior)
        variances.append(variance)
    posterior = softmax(np.vstack(log_posteriors), axis=0)
    return np.asarray(mass_unit * (posterior * np.vstack(variances)).sum(axis=0))


def _patches(nodes: Nodes, mass_unit: float) -> tuple[Floats, Floats, Floats, list[float]]:
    """For each patch: its distances, the contrasts that cancel its trend, and its values."""
    size = min(int(np.clip(3 * nodes.points.shape[1], 24, 60)), nodes.size)
    count = min(_MAX_CONTRASTS, 3 * nodes.size) // size
    members, offsets = nodes.neighborhoods(np.flatnonzero(nodes.draw < count), size)
    offsets /= np.abs(offsets).max() or 1
    offsets /= np.sqrt(np.mean(offsets**2) * offsets.shape[2]) or 1
    lengths = (offsets**2).sum(axis=2, keepdims=True)
    distances = np.sqrt(np.maximum(lengths + lengths.mT - 2 * offsets @ offsets.mT, 0))
    distances[:, range(size), range(size)] = 0

    # Powers above 2 are variograms only once a linear trend is cancelled, which takes neighbours.
    trend, powers = np.ones_like(lengths), [1.0, 1.5, 1.9]
    if size >= 2 * (offsets.shape[2] + 1):
        trend, powers = np.concatenate([trend, offsets], axis=2), [1.0, 1.5, 2.05, 2.7]
    root_mass = np.sqrt(nodes.mass[members] / mass_unit)[..., None]
    basis = np.linalg.qr(root_mass * trend, mode="complete").Q
    return distances, root_mass * basis[..., trend.shape[2] :], nodes.values[members], powers


def _binned(signal: Floats, squares: Floats) -> tuple[Floats, Floats, Floats]:
    """Pools contrasts of nearly equal signal variance, given in units of the typical one."""
    logs = np.log(np.maximum(signal, 1e-16))
    levels, level, counts = np.unique(np.round(logs, 1), return_inverse=True, return_counts=True)
    sums = np.zeros((len(levels), squares.shape[1]))
    np.add.at(sums, level, squares)
    return np.exp(levels - np.median(logs)), counts.astype(float), sums


def _posterior(signal: Floats, counts: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """The log posterior and the noise variance, for each ratio (rows) and output (columns)."""
    ratio = np.exp(_LOG_RATIOS)[:, None]
    relative = signal + ratio
    scale = (1 / relative) @ squares / counts.sum()
    deviance = counts.sum() * np.log(scale + 1e-300) + np.log(relative) @ counts[:, None]
    log_prior = np.log(ratio / (1 + ratio) ** 2)  # The noise's share of the variance is uniform.
    return log_prior - deviance / 2, scale * ratio
