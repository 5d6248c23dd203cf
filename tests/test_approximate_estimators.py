"""The estimators on rows that are many and wide enough for an approximate search."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import lapgraph as lg
from lapgraph._graphs import approximate

N = 3000
RNG = np.random.default_rng(0)
CLASSES = np.arange(N + 500) % 4
LATENT = 2.5 * np.eye(6)[CLASSES] + RNG.normal(size=(N + 500, 6)) / 1.5
ROWS = (LATENT @ np.linalg.qr(RNG.normal(size=(32, 6)))[0].T).astype(np.float32)
X, NEW = ROWS[:N], ROWS[N:]
LABELS = np.where(np.arange(N) < 80, CLASSES[:N], -1)

#: Each estimator, and its method for new rows.
ESTIMATORS = {
    "classifier": (lg.LaplacianClassifier, "predict_proba"),
    "clustering": (lambda **options: lg.LaplacianClustering(4, **options), "predict"),
    "embedding": (lambda **options: lg.LaplacianEmbedding(3, **options), "transform"),
}


@pytest.fixture
def large(monkeypatch):
    """Makes these rows count as many."""
    monkeypatch.setattr(approximate, "_LEAST_ROWS", 2000)
    monkeypatch.setattr(approximate, "_MOST_WORK", 1e6)


def test_fewer_rows_are_searched_exactly():
    model = lg.LaplacianEmbedding()
    assert not hasattr(model, "neighbor_recall_")
    assert model.fit(X).neighbor_recall_ == 1


def test_accuracy_is_that_of_the_exact_graph(request):
    def scores():
        classifier = lg.LaplacianClassifier().fit(X, LABELS)
        clustering = lg.LaplacianClustering(4).fit(X)
        return [
            np.mean(classifier.transduction_ == CLASSES[:N]),
            classifier.score(NEW, CLASSES[N:]),
            adjusted_rand_score(clustering.labels_, CLASSES[:N]),
            adjusted_rand_score(clustering.predict(NEW), CLASSES[N:]),
        ]

    exact = scores()
    request.getfixturevalue("large")
    assert min(exact) > 0.85
    assert_allclose(scores(), exact, atol=0.02)


@pytest.mark.parametrize("metric", [None, "cosine"])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_results_ignore_order_threads_and_precision_and_survive_a_pickle(large, name, metric):
    make, method = ESTIMATORS[name]
    model = make(metric=metric, n_jobs=1).fit(X, LABELS)
    expected = getattr(model, method)(NEW)
    assert 0.98 <= model.neighbor_recall_ < 1
    assert model._nodes.points.dtype == np.float32
    assert "tree" not in vars(model._nodes)

    order = np.random.default_rng(1).permutation(N)
    other = make(metric=metric, n_jobs=3).fit(X[order].astype(float), LABELS[order])
    assert (other.graph_.adjacency() != model.graph_.adjacency()[order][:, order]).nnz == 0
    assert_allclose(getattr(other, method)(NEW.astype(float)), expected, atol=1e-5)

    restored = pickle.loads(pickle.dumps(model))
    assert restored.neighbor_recall_ == model.neighbor_recall_
    assert_array_equal(getattr(restored, method)(NEW), expected)
    assert_allclose(getattr(restored, method)(NEW[5:6]), expected[5:6], atol=1e-12)


def test_repeats_merge_and_are_recognised(large):
    frame = pd.DataFrame(np.vstack([X, X[:300]]))
    model = lg.LaplacianEmbedding(3).fit(frame)
    assert model._nodes.points.dtype == np.float32
    assert_array_equal(model.node_of_row_, np.r_[:N, :300])
    assert_array_equal(model.transform(frame[:50]), model.embedding_[:50])


def test_an_embedding_places_new_rows_among_their_like(large):
    model = lg.LaplacianEmbedding(3).fit(X)
    centres = np.array([model.embedding_[CLASSES[:N] == each].mean(axis=0) for each in range(4)])
    nearest = np.linalg.norm(model.transform(NEW)[:, None] - centres, axis=2).argmin(axis=1)
    assert np.mean(nearest == CLASSES[N:]) > 0.95


def test_a_fit_keeps_its_own_copy_of_the_rows(large):
    rows = X.copy()
    model = lg.LaplacianClustering(4).fit(rows)
    expected = model.predict(NEW)
    rows[:] = 0
    assert_array_equal(model.predict(NEW), expected)


def test_noise_gets_the_exact_graph_and_says_so(monkeypatch):
    noise = RNG.normal(size=(N, 30)).astype(np.float32)
    exact = lg.LaplacianEmbedding().fit(noise)
    monkeypatch.setattr(approximate, "_LEAST_ROWS", 2000)
    model = lg.LaplacianEmbedding().fit(noise)
    assert model.neighbor_recall_ == 1
    assert_array_equal(model.transform(NEW[:, :30]), exact.transform(NEW[:, :30]))


def test_a_regressor_smooths_on_the_approximate_graph(request):
    y = LATENT[:N, 0] + 0.3 * np.random.default_rng(2).normal(size=N)
    model = lg.LaplacianSmoothing(rho=1.0, column_scales=None)
    exact = model.fit(X[:, :12], y).fitted_values_
    request.getfixturevalue("large")
    assert 0.98 <= model.fit(X[:, :12], y).neighbor_recall_ < 1
    assert np.std(model.fitted_values_ - exact) < 0.03


@pytest.mark.parametrize("name", ESTIMATORS)
def test_float32_rows_are_copied_once(large, name):
    wide = X @ np.linalg.qr(RNG.normal(size=(768, 32)))[0].T.astype(np.float32)
    wide = np.vstack([wide, wide + np.float32(1), wide - np.float32(1), 2 + wide])
    model = ESTIMATORS[name][0](metric="cosine")
    tracemalloc.start()
    model.fit(wide, np.tile(LABELS, 4))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * wide.nbytes


def test_a_long_search_shows_progress(large, capsys):
    lg.LaplacianClassifier(progress=True).fit(X, LABELS)
    assert "Finding neighbours" in capsys.readouterr().err
