"""Kriging with offsets for groups and categories, and of logarithms."""

import pickle

import dense_kriging as dense
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lapgraph as lg

SMOOTH = lg.Variogram(1, 0.3, 0.01)


def surface(X):
    return np.sin(5 * X[:, 0]) * np.cos(3 * X[:, 1])


def tracks(count=16, length=30):
    rng = np.random.default_rng(0)
    track, steps = np.arange(count).repeat(length), np.tile(np.linspace(0, 1, length), count)
    start, end = rng.random((2, count))[:, track]
    X = np.c_[steps, start + (end - start) * steps]
    X[track % 2 == 1] = X[track % 2 == 1, ::-1]
    offsets = rng.normal(0, 0.5, count)
    offsets -= offsets.mean()
    return X, surface(X) + offsets[track] + rng.normal(0, 0.1, len(X)), track, offsets


@pytest.mark.parametrize("metric", [None, "great_circle"])
def test_offsets_are_learned_and_left_out(metric):
    X, y, track, offsets = tracks()
    model = lg.Kriging(metric=metric).fit(X, y, groups=[f"line {k:02}" for k in track])
    assert np.std(model.predict(X) - surface(X)) < 0.04
    assert model.offsets_.names[3] == "line 03"
    assert 0.5 < np.std((model.offsets_.values - offsets) / model.offsets_.std) < 1.5
    assert np.std(model.loo_residuals()) < 0.12
    # A new reading comes from a new track.
    assert np.median(model.predict(X, True)[1]) == pytest.approx(offsets.std(), rel=0.25)


def test_offsets_are_those_of_dense_least_squares():
    X, y, track, _ = tracks()
    found = lg.Kriging(variogram=SMOOTH).fit(X, y, groups=track).offsets_
    expected = np.r_[0, dense.least_squares(SMOOTH, X, y, np.eye(16)[track][:, 1:])[0]]
    np.testing.assert_allclose(found, expected - expected.mean(), atol=0.04)


def test_a_track_that_is_off_for_a_part_of_its_length_is_not_shifted():
    X, y, track, offsets = tracks(30, 100)
    y[:20] -= 3 * np.sin(np.linspace(0, np.pi, 20))
    found = lg.Kriging(variogram=SMOOTH).fit(X, y, groups=track).offsets_
    assert found[0] == pytest.approx(offsets[0], abs=0.1)  # Least squares is off by 0.3.


def test_groups_work_with_missing_values_weights_and_repeats():
    X, y, track, offsets = tracks()
    X, y, track = np.r_[X, X[:90]], np.r_[y, y[:90] - offsets[track[:90]]], np.r_[track, [16] * 90]
    weights, Y = 1.0 + np.arange(len(y)) % 3, np.c_[y, np.where(track == 2, np.nan, y)]
    weights[track == 5] = 0
    model = lg.Kriging().fit(X, Y, weights, track)
    assert np.isnan(model.offsets_.values).nonzero()[0].tolist() == [2, 5, 5]
    assert np.nanstd(model.offsets_.values - np.r_[offsets, 0][:, None], axis=0).max() < 0.05
    kept = (track != 2) & (track != 5)
    alone = lg.Kriging().fit(X[kept], y[kept], weights[kept], track[kept])
    np.testing.assert_allclose(model.predict(X)[:, 1], alone.predict(X))
    np.testing.assert_allclose(model.loo_residuals()[kept, 1], alone.loo_residuals())


def test_groups_are_routed_to_the_fit():
    X, y, track, _ = tracks()
    with sklearn.config_context(enable_metadata_routing=True):
        steps = make_pipeline(StandardScaler(), lg.Kriging().set_fit_request(groups=True))
        options = {"cv": GroupKFold(2), "params": {"groups": track}, "return_estimator": True}
        found = cross_validate(steps, X, y, **options)["estimator"]
    assert [len(each[-1].offsets_) for each in found] == [8, 8]


@pytest.mark.parametrize("options", [{}, {"metric": "great_circle"}, {"column_scales": None}])
def test_a_column_of_text_is_a_covariate(options):
    rng = np.random.default_rng(0)
    X, kind = rng.random((500, 2)), rng.integers(0, 3, 500)
    frame = pd.DataFrame({"rock": np.array(["c", "a", "b"])[kind], "lat": X[:, 1], "lon": X[:, 0]})
    truth = surface(X) + np.array([0, 2, -1])[kind]
    model = lg.Kriging(**options).fit(frame[:400], truth[:400] + rng.normal(0, 0.1, 400))
    assert np.std(model.predict(frame[400:]) - truth[400:]) < 0.06
    assert model.trend_.names[-3:] == ("rock=a", "rock=b", "rock=c")
    with pytest.raises(ValueError, match="unknown category 'd' in row 0"):
        model.predict(frame.assign(rock="d"))


@pytest.mark.parametrize("levels", [1, 4])
def test_categories_alone_give_their_means(levels):
    rng = np.random.default_rng(0)
    kind = rng.integers(0, levels, 400)
    frame, y = pd.DataFrame({"kind": pd.Categorical(kind)}), kind + rng.normal(0, 0.3, 400)
    means = np.bincount(kind, y) / np.bincount(kind)
    np.testing.assert_allclose(lg.Kriging().fit(frame, y).predict(frame), means[kind], atol=0.02)


def test_bad_groups_and_names_of_rows_are_refused_and_change_nothing():
    X, y, track, _ = tracks(10, 250)
    model = lg.Kriging().fit(X[::50], y[::50])
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="groups has a missing value in row 250"):
        model.fit(X, y, groups=np.where(track == 1, np.nan, track))
    with pytest.raises(ValueError, match="groups has 2,500 different values"):
        model.fit(X, y, groups=np.arange(2500))
    with pytest.raises(ValueError, match="column 'id' of X has 2,500 different values"):
        model.fit(pd.DataFrame({"x": X[:, 0], "id": np.arange(2500).astype(str)}), y)
    assert pickle.dumps(model) == before


NOISES = {
    "lognormal": lambda rng, n: rng.lognormal(-0.18, 0.6, n),
    "exponential": lambda rng, n: rng.exponential(size=n),
}


@pytest.mark.filterwarnings("ignore:y stands far")
@pytest.mark.parametrize("noise", NOISES)
def test_logarithms_give_unbiased_means_whatever_the_noise(noise):
    rng = np.random.default_rng(0)
    X = rng.random((3000, 2))
    truth = 50 * np.exp(2 * surface(X))
    y = truth * NOISES[noise](rng, 3000)
    model = lg.Kriging(transform="log").fit(X[:2000], y[:2000])
    assert np.mean(model.predict(X[2000:]) / truth[2000:]) == pytest.approx(1, abs=0.06)
    assert np.mean(y[:2000] / (y[:2000] - model.loo_residuals())) == pytest.approx(1, abs=0.01)
    low, high = model.predict_interval(X[2000:])
    assert low.min() > 0
    assert np.mean((low < y[2000:]) & (y[2000:] < high)) == pytest.approx(0.9, abs=0.03)


@pytest.fixture(scope="module")
def grades():
    rng = np.random.default_rng(0)
    X, variogram = rng.random((150, 2)), lg.Variogram(0.6, 0.1, 0.1)
    y = 200 * np.exp(dense.field(variogram, X, rng))
    return X, y, lg.Kriging(variogram=variogram, transform="log").fit(X, y)


@pytest.mark.parametrize("noise", [False, True])
def test_under_logarithms_draws_errors_and_intervals_agree(grades, noise):
    model, Q = grades[2], np.random.default_rng(1).random((30, 2))
    draws = model.sample_y(Q, 4000, include_noise=noise)
    mean, std = model.predict(Q, True, include_noise=noise)
    np.testing.assert_allclose(draws.mean(axis=1), mean, rtol=0.04)
    np.testing.assert_allclose(draws.std(axis=1), std, rtol=0.12)
    interval = model.predict_interval(Q, 0.8, include_noise=noise)
    np.testing.assert_allclose(np.quantile(draws, [0.1, 0.9], axis=1), interval, rtol=0.15)


def test_under_logarithms_areas_and_grids_are_in_the_units_of_y(grades):
    model, Q = grades[2], np.random.default_rng(1).random((100, 2)) / 3
    means = model.sample_y(Q, 3000).mean(axis=0)
    found = np.ravel(model.predict_area([Q], return_std=True))
    np.testing.assert_allclose(found, [means.mean(), means.std()], rtol=0.1)
    corner = model.grid(0.5, (0, 1, 0, 1))["prediction"][0, 0]
    assert corner == pickle.loads(pickle.dumps(model)).predict([[0, 0]])[0]


def test_under_logarithms_held_out_errors_are_those_of_refitting(grades):
    X, y, model = grades
    for row, residual in enumerate(model.loo_residuals()[:6]):
        refitted = clone(model).fit(np.delete(X, row, axis=0), np.delete(y, row))
        assert y[row] - residual == pytest.approx(refitted.predict(X[[row]])[0], rel=0.06)


def test_a_value_without_a_logarithm_is_refused_by_its_row(grades):
    X, y, model = grades
    y = np.where(np.arange(150) == 17, 0, y)
    with pytest.raises(ValueError, match="row 17 has 0"):
        clone(model).fit(X, y)
    assert clone(model).fit(X, y, sample_weight=y > 0).predict(X).min() > 0


def test_the_parameter_transform_does_not_make_it_a_transformer():
    model = lg.Kriging().set_params(transform="log")
    assert clone(model).get_params()["transform"] == "log"
    assert not hasattr(make_pipeline(model), "transform")
