"""Pickles of every release open, hold nothing private, and cannot crash when damaged."""

import contextlib
import copy
import io
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from public_calls import Y, contents, own_methods, valid_call
from stored_pickles import FOLDER, KINDS

import lapgraph as lg

STORED = sorted(FOLDER.glob("*/*.pickle"))
#: Results are plain records. The other kinds rebuild themselves from a state.
REBUILT = [
    kind
    for kind in KINDS
    if kind not in ("SolveResult", "Cluster", "FitTestResult", "Coefficients")
]


def assert_same(found, expected):
    if isinstance(expected, list):
        assert len(found) >= len(expected)  # a later release may add fields
        for pair in zip(found, expected, strict=False):
            assert_same(*pair)
    elif expected is None or isinstance(expected, str):
        assert found == expected
    else:
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-7)


def test_this_release_has_stored_every_kind():
    assert {path.stem for path in (FOLDER / lg.__version__).iterdir()} == set(KINDS)


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_pickle_computes_what_it_did(path):
    thing, expected = pickle.loads(path.read_bytes())
    name = type(thing).__name__
    if name in ("LaplacianSmoothing", "LaplacianEigenmaps") and path.parent.name < "0.4":
        # Their model is learned again, so they predict as well as they did, but not the same.
        # Their own releases had errors of 0.60 to 0.74 at these points.
        new = 100 * np.random.default_rng(0).random((500, 2))
        assert np.std(thing.predict(new) - new[:, 0] // 10) < 0.7
        assert np.std(contents(thing) - expected) < 0.4  # Half the noise.
        np.testing.assert_allclose(thing.fitted_values_ + thing.residuals_, Y)
    else:
        assert_same(contents(thing), expected)
    for method in own_methods(type(thing)):
        if not method.startswith("fit"):
            arguments = valid_call(f"{name}.{method}")[1]
            if "globe" in path.stem:
                arguments["X"] = arguments["X"] - 50
            getattr(thing, method)(**arguments)


@pytest.mark.parametrize("kind", KINDS)
def test_a_pickle_names_only_numpy_and_public_classes(kind):
    class Strict(pickle.Unpickler):
        def find_class(self, module, name):
            assert module.startswith("numpy") or (module == "lapgraph" and name in lg.__all__)
            return super().find_class(module, name)

    thing = KINDS[kind]()
    restored = Strict(io.BytesIO(pickle.dumps(thing))).load()
    np.testing.assert_equal(contents(restored), contents(thing))


def restore(cls, state):
    thing = cls.__new__(cls)
    thing.__setstate__(state)
    return thing


@pytest.mark.parametrize("kind", REBUILT)
def test_a_later_format_is_refused(kind):
    thing = KINDS[kind]()
    with pytest.raises(ValueError, match="Upgrade"):
        restore(type(thing), thing.__getstate__() | {"format": 1000})


ANYTHING = st.one_of(
    st.sampled_from([None, "text", -1, 0, 2**31, 1e308, np.nan, [], {}]),
    hnp.arrays(hnp.scalar_dtypes(), hnp.array_shapes(min_dims=0, min_side=0)),
    st.sampled_from([lg.KDTree([[0.0]]), lg.KDTree(np.eye(90, 5)), lg.Graph(np.ones((3, 3)))]),
)


def damaged(value, draw):
    """A copy with one fault in it, at any depth."""
    if isinstance(value, dict) and value:
        key = draw(st.sampled_from(sorted(value.keys() - {"format"})))
        rest = {name: item for name, item in value.items() if name != key}
        return rest | {key: damaged(value[key], draw)} if draw(st.integers(0, 9)) < 9 else rest
    if not (isinstance(value, np.ndarray) and value.ndim and value.size) or draw(st.booleans()):
        return draw(ANYTHING)
    if draw(st.booleans()):
        return draw(st.sampled_from([value[:-1], value[::-1], value.T, np.repeat(value, 2, -1)]))
    value = value.copy()
    value.flat[draw(st.integers(0, value.size - 1))] = draw(hnp.from_dtype(value.dtype))
    return value


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", REBUILT)
@settings(max_examples=100)
@given(data=st.data())
def test_a_damaged_pickle_cannot_crash(kind, data):
    whole = KINDS[kind]()
    expected = contents(whole)
    state = damaged(copy.deepcopy(whole.__getstate__()), data.draw)
    thing = None
    with contextlib.suppress(Exception):
        thing = restore(type(whole), state)
        contents(thing)
    if isinstance(thing, lg.Graph):
        adjacency = thing.adjacency()
        adjacency.check_format()
        assert (adjacency != adjacency.T).nnz == 0
        assert (adjacency.data > 0).all()
    np.testing.assert_equal(contents(whole), expected)
