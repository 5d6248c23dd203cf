"""Running a test, once its scales and its null are known."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from lapgraph._fit_tests import tails
from lapgraph._fit_tests.calibration import Verdict, by_counting, by_moments
from lapgraph._fit_tests.design import Design
from lapgraph._fit_tests.nulls import Null
from lapgraph._fit_tests.refits import blocks_of
from lapgraph._fit_tests.result import FitTestResult
from lapgraph._fit_tests.scales import Band, Scale
from lapgraph._fit_tests.skewed_noise import skew_correction
from lapgraph._input import Floats
from lapgraph._progress import Bar, progress_bar

#: With the data, these fill one block of the core.
MOMENT_RESAMPLES = 31


def judge(
    design: Design,
    bands: list[Band],
    null: Null,
    n_resamples: int,
    rng: np.random.Generator,
    *,
    moments: bool = False,
    progress: bool = False,
) -> tuple[Verdict, Floats]:
    """Compare the residuals with resamples at every scale. Returns their statistics too."""
    has_control = moments and null.permutes
    resamples = null.resample(n_resamples - has_control, rng)
    if has_control:
        resamples = chain(resamples, [tails.control(design, null.residuals, rng)])
    with progress_bar(progress, "resample", n_resamples) as bar:
        table = _tabulate(design, bands, null, resamples, bar)
    ties, floors = np.array([(b.ties, b.floor) for b in bands for _ in b.scales]).T
    slack = ties * np.maximum(np.median(np.abs(table), axis=0), floors)
    if not moments:
        return by_counting(table, slack), table

    degrees = np.array([scale.degrees_of_freedom for band in bands for scale in band.scales])
    if null.permutes:
        tail = tails.under_permutation(null.residuals, degrees)
    else:
        tail = tails.under_sign_flips(design, null.residuals, degrees)
    least = tails.chi_squared_skewness(degrees)
    verdict = by_moments(table, slack, least, tail, has_control=has_control)
    return verdict, table[: len(verdict.evidence)]


def report(bands: list[Band], null: Null, verdict: Verdict, table: Floats) -> FitTestResult:
    """The result, with the departure fitted at the scale of the verdict."""
    scales = [scale for band in bands for scale in band.scales]
    scale = scales[verdict.column]
    fit = scale.fit(null.residuals[None])[0]
    values = verdict.evidence
    if len(scales) == 1:
        squares = table[:, 0]
        if null.has_offset:
            # The statistic is that of the residuals as they are: their correction moves the null.
            squares = squares - squares[0] + np.square(fit).sum()
        values = squares / len(fit) * null.unit * null.unit
    return FitTestResult(
        statistic=float(values[0]),
        pvalue=verdict.pvalue,
        null_distribution=values[1:],
        departure=null.unit * fit,
        degrees_of_freedom=scale.degrees_of_freedom,
        rho=scale.rho,
        n_components=scale.n_components,
    )


def threshold_test(
    scale: Scale, fourth_trace: float, null: Null, noise_std: float, alpha: float
) -> FitTestResult:
    """The tests of sections 3.4 and 4.3, given the trace of S^4.

    Under Gaussian noise of variance 1, the fit's sum of squares has the trace of S^2 for its mean
    and twice that of S^4 for its variance. The p-value is the least alpha that would reject.
    """
    n_rows = len(null.residuals)
    fit = scale.fit(null.residuals[None])[0]
    squares, signal_to_noise = float(np.square(fit).sum()), null.unit / noise_std
    mean, variance = scale.degrees_of_freedom, 2 * fourth_trace
    score = (squares * signal_to_noise * signal_to_noise - mean) / variance**0.5
    return FitTestResult(
        statistic=squares / n_rows * null.unit * null.unit,
        pvalue=1.0 if score <= 1 else 1 / score / score,
        null_distribution=np.empty(0),
        departure=null.unit * fit,
        degrees_of_freedom=float(mean),
        rho=scale.rho,
        n_components=scale.n_components,
        threshold=(mean + (variance / alpha) ** 0.5) / n_rows * noise_std * noise_std,
    )


def _tabulate(
    design: Design, bands: list[Band], null: Null, resamples: Iterator[Floats], bar: Bar
) -> Floats:
    """The data go the same way as the resamples, so no approximation can upset the level."""
    size = 32 * int(np.clip(2**15 // len(null.residuals), 1, 32))
    blocks = blocks_of(chain([null.residuals], resamples), size)
    if null.has_offset:
        blocks = map(skew_correction(design, null.residuals), blocks)
    parts: list[Floats] = []
    for block in blocks:
        parts.append(np.hstack([band.statistics(block) for band in bands]))
        bar.advance(len(block) if len(parts) > 1 else len(block) - 1)
    return np.vstack(parts)
