"""The tests of fit on many columns of y at once."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from fit_cases import X, both_tests, run
from oracles import U, dense_laplacian
from scipy.stats import spearmanr
from sklearn.linear_model import LinearRegression, LogisticRegression

import lapgraph as lg
from bench.fit_tests import columns

G = lg.knn_graph(U, 10)
SLOPES = np.r_[np.zeros(30), np.linspace(2, 6, 30)]
COUNTS = np.random.default_rng(0).poisson(np.exp(np.outer(U[:, 0] - 0.7, SLOPES)))
FIELDS = ["statistic", "pvalue", "degrees_of_freedom", "explained"]


@both_tests
def test_the_pvalues_rank_the_columns(name):
    result = run(name, G, COUNTS)
    assert result.pvalue[30:].max() < 1e-4 < result.pvalue[:30].min()
    assert len(set(result.pvalue[30:])) == 30
    assert spearmanr(result.pvalue[30:], SLOPES[30:]).statistic < -0.7
    assert {getattr(result, field).shape for field in FIELDS} == {(60,)}
    np.testing.assert_equal(vars(pickle.loads(pickle.dumps(result))), vars(result))


@pytest.mark.parametrize(
    "hold", [sp.csr_array, sp.csc_matrix, sp.coo_array, pd.DataFrame, np.float32, np.ndarray.tolist]
)
def test_columns_as_people_hold_them(hold):
    found, expected = (run("smoothing", G, y).pvalue for y in (hold(COUNTS), COUNTS))
    np.testing.assert_array_equal(found, expected)


def test_one_sparse_column_is_one_test():
    expected = run("smoothing", G, COUNTS[:, 0]).pvalue
    for y in (sp.csr_array(COUNTS[:, :1]), sp.coo_array(COUNTS[:, 0])):
        assert run("smoothing", G, y).pvalue == expected


def test_a_column_depends_neither_on_the_others_nor_on_its_unit():
    Y = np.c_[1e-200 * COUNTS[:, 40], np.full(500, 0.1), 1e200 * COUNTS[:, 3]]
    before, whole = Y.copy(), run("smoothing", G, COUNTS).pvalue
    np.testing.assert_allclose(run("smoothing", G, Y).pvalue, [whole[40], 1, whole[3]], rtol=1e-6)
    np.testing.assert_array_equal(Y, before)


def test_one_scale_gives_the_mean_square_of_each_fit():
    Y = COUNTS[:, :35]
    fits = np.linalg.solve(np.eye(500) + 2 * dense_laplacian(G.adjacency()), Y - Y.mean(axis=0))
    found = run("smoothing", G, Y, rho=2).statistic
    np.testing.assert_allclose(found, np.mean(fits**2, axis=0), rtol=1e-6)


def test_shared_moments_agree_with_each_column_s_own_permutations():
    rng = np.random.default_rng(0)
    Y = rng.poisson(0.5 * np.exp(np.outer(U[:, 0], np.linspace(0, 0.8, 12))))
    shared = run("smoothing", G, Y, rho=3)
    own = run("smoothing", G, Y, rho=3, method="resample", n_resamples=999)
    np.testing.assert_allclose(shared.pvalue, own.pvalue, atol=0.06)
    np.testing.assert_allclose(shared.explained, own.explained, atol=0.002)


@both_tests
@pytest.mark.parametrize(
    "options",
    [
        {"method": "resample"},
        {"method": "moments", "null": LinearRegression()},
        {"method": "moments", "null": LogisticRegression()},
        {"method": "moments", "groups": np.arange(200) // 2},
        {"method": "threshold", "null": 0.5, "noise_std": 0.5},
    ],
)
def test_any_other_test_gives_each_column_what_it_gives_alone(name, options):
    if options["method"] == "threshold":
        options = options | ({"rho": 1} if name == "smoothing" else {"n_components": 5})
    Y = COUNTS[:200, [0, 1, 59]] > 0
    together = run(name, X, Y, **options)
    for index, y in enumerate(Y.T):
        alone = run(name, X, y, **options)
        assert together.question == alone.question
        for field in [*FIELDS, "rho", "n_components", "threshold"]:
            found = getattr(together, field)
            assert (None if found is None else found[index]) == getattr(alone, field)


def test_each_column_may_have_its_own_mean():
    means = np.exp(np.outer(U[:, 0] - 0.7, SLOPES[[0, 59]]))
    right, wrong = (
        run("smoothing", G, COUNTS[:, [0, 59]], null=m) for m in (means, means[:, ::-1])
    )
    assert wrong.pvalue.max() < 0.01 < right.pvalue.min()


def test_missing_values_stay_in_their_column():
    Y = COUNTS[:, 28:32].astype(float)
    Y[[9, 7], [0, 2]], Y[3, 2] = -9999, np.nan
    with pytest.warns(UserWarning, match="in 2 rows, first -9999 in row 7") as caught:
        found = run("smoothing", G, sp.csr_array(Y)).pvalue
    assert len(caught) == 1
    np.testing.assert_allclose(found[[1, 3]], run("smoothing", G, COUNTS).pvalue[[29, 31]])
    assert (
        found[2] == run("smoothing", G, np.where(Y < 0, np.nan, Y)[:, 2], method="moments").pvalue
    )


@pytest.mark.parametrize("design", columns.DESIGNS)
@pytest.mark.parametrize("noise", ["Gaussian", "rare bursts", "about three events"])
def test_the_level_is_kept(design, noise):
    rates = columns.rejection_rates(design, noise, runs=2000)
    assert rates[0] > 0.01
    assert np.all(rates <= [0.065, 0.016, 0.003])


def test_progress_counts_the_columns(capsys):
    run("smoothing", G, COUNTS, progress=True)
    assert "60/60" in capsys.readouterr().err
