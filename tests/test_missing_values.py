"""Which values cannot be measurements, and which could be real."""

import numpy as np
import pytest

from lapgraph._input import drop_impossible, extreme_values, impossible_values

RNG = np.random.default_rng(0)
READINGS = RNG.normal(15, 5, 500)
LARGEST = float(np.finfo(np.float32).max)
CODES = [-99, -999.25, -9999, -32768, 65535, 1e6, 1e31, 1.70141e38, LARGEST, -LARGEST, -1.7e308]


@pytest.mark.parametrize("count", [1, 20_000])
@pytest.mark.parametrize("code", [*CODES, float(np.float32(-999.9))])
def test_a_code_is_found_however_many_rows_hold_it(code, count):
    assert impossible_values(np.r_[READINGS, np.nan, np.full(count, code)]).tolist() == [code]


def test_codes_do_not_hide_each_other():
    assert impossible_values(np.r_[CODES, READINGS]).tolist() == sorted(CODES)


@pytest.mark.parametrize("others", [[0], [7], [0, 1], [0, 3000, 12], 10.0 ** np.arange(-9, 10)])
@pytest.mark.parametrize("code", [-999, 1e31])
def test_a_code_is_found_among_few_or_wide_values(others, code):
    assert impossible_values(np.r_[others, code]).tolist() == [code]


def test_far_means_a_thousand_ranges():
    values = np.linspace(1000, 1010, 50)
    assert impossible_values(np.r_[values, 11_000]).tolist() == []
    assert impossible_values(np.r_[values, 11_020]).tolist() == [11_020]


REAL = {
    "999": np.r_[READINGS, 999],
    "prices": [19.99, 29.99, 49.99, 99.99, 9999],
    "a plume": np.r_[READINGS, 1500, 1100],
    "zeros and like events": [0, 0, 0, 5000, 5001, 5002, 5003],
    "zeros and unlike events": [0, 0, 0, 0.01, 80],
    "a baseline and events": [5, 5, 5, 9000, 9001, 9002],
    "a rounded constant and an event": [0.3, 0.1 + 0.2, 1],
    "rounded zeros and events": np.sin(np.pi / 2 * np.arange(100)),
    "powers of ten": 10.0 ** np.arange(-30, 40, 4),
    "a narrow peak": np.exp(-(np.arange(20.0) ** 2) * 8),
    "two populations": np.r_[RNG.random(300), 1e6 + RNG.random(100)],
    "-99 among its like": np.arange(-200, 201),
    "nothing but a code": [-9999, -9999],
    "nothing": [np.nan],
}


@pytest.mark.parametrize("kind", REAL)
def test_what_could_be_real_is_kept(kind):
    assert impossible_values(np.array(REAL[kind], dtype=float)).tolist() == []


@pytest.mark.parametrize("sigma", [1, 3, 10])
def test_heavy_tails_are_kept(sigma):
    samples = np.random.default_rng(0).lognormal(0, sigma, (200, 300))
    assert sum(len(impossible_values(sample)) > 0 for sample in samples) <= (sigma > 3) * 4


@pytest.mark.parametrize("seed", range(8))
def test_the_summaries_of_chunks_merge_into_that_of_the_column(seed):
    rng = np.random.default_rng(seed)
    column = rng.normal(0, 5, 30_000).round(seed % 4)
    column[rng.integers(0, 30_000, 9)] = rng.choice([np.nan, *CODES], 9)
    distinct = np.unique(column[~np.isnan(column)])
    chunks = np.split(column, np.sort(rng.integers(0, 30_000, 5)))
    merged = extreme_values(np.concatenate([extreme_values(chunk) for chunk in chunks]))
    assert merged.tolist() == extreme_values(column).tolist()
    assert merged.tolist() == sorted({*distinct[:64], *distinct[-64:]})
    assert impossible_values(merged).tolist() == sorted(set(column) & set(CODES))


def test_one_warning_counts_the_rows_and_names_the_first():
    y = np.c_[READINGS, READINGS]
    assert drop_impossible(y)[0] is y
    y[[7, 9], 1], y[9, 0] = -9999, 1e31
    with pytest.warns(UserWarning, match="in 2 rows, first -9999 in row 7.*NaN") as caught:
        cleaned, mask = drop_impossible(y)
    assert len(caught) == 1
    assert np.argwhere(mask).tolist() == [[7, 1], [9, 0], [9, 1]]
    assert np.array_equal(np.isnan(cleaned), mask)
    assert y[7, 1] == -9999
