"""LaplacianSmoothing as a scikit-learn estimator, on data as people hold it."""

import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import REPEATS, U
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from lapgraph import LaplacianSmoothing

X, QUERIES = U[:150], U[150:200]
Y = np.sin(5 * X[:, 0]) + X[:, 1] + np.random.default_rng(1).normal(0, 0.2, len(X))


@pytest.fixture(scope="module")
def model():
    return LaplacianSmoothing().fit(X, Y)


@parametrize_with_checks([LaplacianSmoothing()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline_finds_the_sensible_rho():
    pipeline = make_pipeline(StandardScaler(), LaplacianSmoothing(extension="nearest"))
    search = GridSearchCV(pipeline, {"laplaciansmoothing__rho": [0, 0.03, 1e3]}, cv=3).fit(X, Y)
    assert search.best_params_ == {"laplaciansmoothing__rho": 0.03}


def test_containers_and_types_give_the_same_bits():
    whole, y = np.round(X * 1000), np.round(Y * 100)
    expected = LaplacianSmoothing().fit(whole, y).predict(whole + 1)
    frozen = np.asfortranarray(whole)
    frozen.setflags(write=False)
    frame = pd.DataFrame(whole, columns=["a", "b"]).astype({"a": "Int64"})
    for points, shifted, values in [
        (whole.tolist(), (whole + 1).tolist(), y.tolist()),
        (whole.astype(np.int16), whole.astype(np.int16) + 1, y.astype(np.int16)),
        (whole.astype(np.float32), whole.astype(np.float32) + 1, y.astype(np.float32)),
        (frozen, frozen + 1, y),
        (frame, frame + 1, pd.Series(y)),
    ]:
        assert_array_equal(LaplacianSmoothing().fit(points, values).predict(shifted), expected)


def test_whole_weights_are_repeated_rows_and_their_unit_is_free():
    points, weights = np.round(X * 12), np.random.default_rng(0).integers(0, 4, len(X))
    repeated = LaplacianSmoothing().fit(points.repeat(weights, axis=0), Y.repeat(weights))
    for unit in (1, 1e-9):
        weighted = LaplacianSmoothing().fit(points, Y, sample_weight=weights * unit)
        assert_allclose(weighted.predict(QUERIES * 12), repeated.predict(QUERIES * 12), atol=1e-7)
        left_out = weights == 0
        assert_allclose(weighted.fitted_values_[left_out], weighted.predict(points[left_out]))


@pytest.mark.parametrize("noise", [0, 1])
def test_many_rows_at_two_places(noise):
    place = np.arange(40_000) % 2
    y = 10 * place + noise * np.random.default_rng(0).normal(size=len(place))
    fitted = LaplacianSmoothing().fit(np.c_[place, place], y)
    assert fitted.graph_.n_nodes == 2
    prediction, std = fitted.predict([[0, 0], [1, 1]], return_std=True)
    assert_allclose(prediction, [y[::2].mean(), y[1::2].mean()], atol=0.01)
    assert_allclose([*std, fitted.noise_std_], noise, atol=0.05)


@pytest.mark.parametrize("binary", [False, True])
def test_replicates_are_not_smoothed_away(binary):
    rng = np.random.default_rng(0)
    level, effects = np.repeat(np.arange(30), 200), rng.uniform(0.1, 0.9, 30)
    y = rng.random(6000) < effects[level] if binary else rng.normal(effects[level], 0.4)
    prediction = LaplacianSmoothing().fit(level[:, None], y).predict(np.arange(30)[:, None])
    assert np.sqrt(np.mean((prediction - effects) ** 2)) < 0.045


@pytest.mark.parametrize("points", [X[:1], X[:2], X[:11], REPEATS, np.ones((30, 2)), X * [1, 0]])
@pytest.mark.parametrize("radius", [None, 0.0])
def test_degenerate_data(points, radius):
    y = Y[: len(points)]
    prediction, std = LaplacianSmoothing(radius=radius).fit(points, y).predict(QUERIES, True)
    assert np.all(np.abs(prediction - y.mean()) <= 3 * np.ptp(y))
    assert np.isfinite(std).all()
    constant = LaplacianSmoothing(radius=radius).fit(points, np.full(len(points), 7.0))
    assert_array_equal(constant.predict(QUERIES), 7)


def test_outputs_are_smoothed_alike(model):
    both = LaplacianSmoothing().fit(X, np.c_[Y, 5 - 1000 * Y])
    prediction, std = both.predict(QUERIES, return_std=True)
    assert_allclose(prediction[:, 1], 5 - 1000 * prediction[:, 0], rtol=1e-6)
    assert_allclose(both.fitted_values_[:, 1], 5 - 1000 * both.fitted_values_[:, 0], rtol=1e-6)
    assert_allclose(std[:, 1], 1000 * std[:, 0], rtol=1e-6)
    assert_allclose([prediction[:, 0], std[:, 0]], model.predict(QUERIES, True), atol=0.03)
    assert_allclose(both.noise_std_, np.array([1, 1000]) * model.noise_std_, rtol=0.01)


def test_pickles_hold_only_public_names(model):
    data = pickle.dumps(model, protocol=2)
    names = {arg for op, arg, _ in pickletools.genops(data) if op.name == "GLOBAL"}
    public = {"lapgraph LaplacianSmoothing", "lapgraph Graph"}
    assert {name for name in names if "lapgraph" in name} == public
    restored = pickle.loads(data)
    assert_array_equal(restored.predict_interval(QUERIES), model.predict_interval(QUERIES))
    assert_allclose(restored.equivalent_kernel(QUERIES[:2]), model.equivalent_kernel(QUERIES[:2]))
    with pytest.raises(ValueError, match="Upgrade"):
        LaplacianSmoothing().__setstate__({**model.__getstate__(), "format": 99})


def test_progress(capsys):
    LaplacianSmoothing(progress=True).fit(X[:20], Y[:20])
    assert "3/3" in capsys.readouterr().err


def spoiled(array, value):
    array = array.astype(type(value) if not isinstance(value, str) else object)
    array[7] = value
    return array


@pytest.mark.parametrize(
    ("params", "data", "message"),
    [
        ({}, {"X": spoiled(X, np.nan)}, "X .* NaN in row 7"),
        ({}, {"X": spoiled(X, "7")}, "X .* row 7"),
        ({}, {"X": np.ma.masked_invalid(spoiled(X, np.inf))}, "X .* row 7"),
        ({}, {"y": spoiled(Y, np.inf)}, "y .* infinity in row 7"),
        ({}, {"y": Y[1:]}, r"y must have shape \(150,\)"),
        ({}, {"sample_weight": spoiled(Y**2, -1.0)}, "sample_weight .* row 7"),
        ({}, {"sample_weight": spoiled(Y**2, 1e308)}, "sample_weight .* row 7"),
        ({}, {"X_unlabeled": spoiled(X, np.nan)}, "X_unlabeled .* row 7"),
        ({}, {"X_unlabeled": X[:, :1]}, "1 features"),
        ({"rho": -1}, {}, "rho=-1"),
        ({"rho": "best"}, {}, "rho .* 'best'"),
        ({"order": 9}, {}, "order=9"),
        ({"radius": -0.05}, {}, "radius=-0.05"),
        ({"n_neighbors": 0}, {}, "n_neighbors=0"),
        ({"kernel": "box"}, {}, "kernel .* 'box'"),
        ({"metric": "great_circle"}, {"X": X * 120}, "latitude"),
        ({"noise_std": -1}, {}, "noise_std"),
        ({"column_scales": [1, 2, 3]}, {}, "column_scales"),
        ({"column_scales": [1, 2], "boxsize": 1}, {}, "column_scales"),
        ({"extension": "cubic"}, {}, "extension .* 'cubic'"),
        ({"extension_params": {"ridge": 1}}, {}, "Name the extension"),
        ({"extension": "local_spline"}, {}, "extension .* 'local_spline'"),
        ({"residual_share": 2}, {}, "residual_share"),
        ({"robust": "yes"}, {}, "robust .* .yes."),
        ({"bounds": 0}, {}, "bounds must be a pair"),
        ({"bounds": (1, 0)}, {}, "bounds"),
        ({"bounds": (np.nan, 1)}, {}, "bounds"),
    ],
)
def test_a_failed_refit_names_the_cause_and_changes_nothing(model, params, data, message):
    refit = pickle.loads(pickle.dumps(model)).set_params(**params)
    with pytest.raises((ValueError, TypeError), match=message):
        refit.fit(**{"X": X + 1, "y": -Y, **data})
    assert_array_equal(refit.predict(QUERIES), model.predict(QUERIES))
