"""Conditional draws

100 draws of new readings on a grid, given scattered ones and their exponential variogram. The time
runs from the readings to the draws, which agree if they have the same spread. GSTools scales random
waves by the error of dense kriging, which it keeps between draws. GPBoost uses Vecchia's
approximation with 20 neighbours, among which are earlier cells: its other method draws each cell on
its own.
"""

from functools import partial

import numpy as np

from bench.case import Case, Contender, close
from lapgraph import Kriging, Variogram

SILL, LENGTH, NUGGET = 1.0, 0.1, 0.01


def _data(n, shape):
    rng = np.random.default_rng(0)
    X = rng.random((n, 2))
    waves = rng.normal(size=(2, 2000)) / np.abs(rng.normal(size=2000)) / LENGTH
    y = np.sqrt(SILL / 1000) * np.cos(X @ waves + rng.uniform(0, 2 * np.pi, 2000)).sum(axis=1)
    y += rng.normal(0, np.sqrt(NUGGET), n)
    axes = np.meshgrid(*(np.linspace(0, 1, side) for side in shape), indexing="ij")
    return X, y, np.column_stack([axis.ravel() for axis in axes])


def _ours(count, data, threads):
    X, y, cells = data
    variogram = Variogram.from_model("exponential", SILL, 3 * LENGTH, NUGGET)
    return (
        Kriging(variogram=variogram, n_jobs=threads)
        .fit(X, y)
        .sample_y(cells, count, include_noise=True)
    )


def _gstools(count, data, threads):
    import gstools

    X, y, cells = data
    gstools.config.NUM_THREADS = threads
    model = gstools.Exponential(dim=2, var=SILL, len_scale=LENGTH)
    field = gstools.CondSRF(gstools.krige.Ordinary(model, X.T, y, cond_err=NUGGET))
    field.set_pos(cells.T)
    draws = np.column_stack([field(seed=seed, chunk_size=10_000) for seed in range(count)])
    return draws + np.random.default_rng(0).normal(0, np.sqrt(NUGGET), draws.shape)


def _gpboost(count, data, threads):
    import gpboost

    X, y, cells = data
    order = np.random.default_rng(0).permutation(len(cells))
    model = gpboost.GPModel(
        gp_coords=X,
        cov_function="exponential",
        gp_approx="vecchia",
        num_neighbors=20,
        num_parallel_threads=threads,
    )
    model.set_prediction_data(vecchia_pred_type="order_obs_first_cond_all", num_neighbors_pred=20)
    found = model.predict(
        y=y,
        cov_pars=np.array([NUGGET, SILL, LENGTH]),
        gp_coords_pred=cells[order],
        predict_response=True,
        sample_posterior=True,
        num_post_samples=count,
    )
    return found["posterior_samples"][np.argsort(order)]


def _spread(draws):
    return np.sqrt(draws.var(axis=1).mean())


def cases(quick: bool) -> list[Case]:
    n, shape, count = (200, (50, 40), 20) if quick else (10_000, (400, 250), 100)

    def contender(name, run, **options):
        return Contender(name, partial(run, count), answer=_spread, **options)

    return [
        Case(
            name="draws",
            title=f"{count} draws on {np.prod(shape):,} cells, from {n:,} readings",
            data=partial(_data, n, shape),
            ours=contender("lapgraph", _ours, threaded=True),
            peers=[contender("GPBoost", _gpboost), contender("GSTools", _gstools)],
            agree=close(0.1),
            repeats=1,
            patience=100,
        )
    ]
