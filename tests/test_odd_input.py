"""Whatever a public function is given, it gives a clear error or the result of clean input."""

import contextlib
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from public_calls import GRAPH, N, X, Y, contents, public_names, valid_call

import lapgraph as lg

CLEAR = (ValueError, TypeError, IndexError, MemoryError, lg.ConvergenceError)
NAMES = public_names()
METHODS = [name for name in NAMES if not name.startswith(("theory.", "datasets.", "plot."))]
#: Given a huge count of steps, a call rightly goes on until interrupted. A record is a fine label.
LEFT_OUT = {("n_repeats", "2**70"), ("order", "2**70"), ("groups", "records")}
#: These are handed to matplotlib or tqdm as they are.
UNREAD = {"ax", "cmap", "color", "colorbar", "progress"}

#: Values that mean nothing to any parameter, but for their truth.
NONSENSE = {
    "complex": 1j,
    "text": "text",
    "object": object(),
    "dict": {"a": 1},
    "ragged": [[1.5, 2], [3]],
}
#: Values that some parameters may take, each with its clean equivalent.
DISGUISED = {
    "True": (True, 1),
    "0-d": (np.array(2.0), 2.0),
    "numpy integer": (np.int8(3), 3),
    "dates": (np.arange(N).astype("datetime64[D]"), np.arange(N) * 1.0),
    "records": (np.rec.fromarrays(X.T), X),
    "masked": (np.ma.masked_equal(Y, 5), np.where(Y == 5, np.nan, Y)),
}
#: Values that are clean already. No answer to them may hold NaN.
EXTREME = {
    "None": None,
    "0": 0,
    "-1": -1,
    "2**70": 2**70,
    "tiny": 5e-324,
    "1e308": 1e308,
    "inf": np.inf,
    "nan": np.nan,
    "empty list": [],
    "no rows": np.empty((0, 2)),
    "no columns": np.empty((N, 0)),
    "one row": X[:1],
    "3-d": np.ones((N, 2, 2)),
    "zeros": np.zeros(N),
    "equal rows": np.ones((N, 2)),
    "all NaN": np.full(N, np.nan),
    "huge values": np.linspace(-1, 1, N) * 1e308,
    "huge points": X * 1e306,
    "tiny points": X * 5e-324,
    "far indices": np.array([-(2**63), 2**32]),
    "sparse": sp.eye_array(N, 2),
    "lone node": lg.Graph(np.zeros((1, 1))),
    "no edges": lg.Graph(np.zeros((N, N))),
    "tree": lg.KDTree(X[:3, :1]),
}
ODD = NONSENSE | {label: pair[0] for label, pair in DISGUISED.items()} | EXTREME
REFUSED = object()


def layouts(array):
    """The same numbers, held in other ways."""
    unaligned = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    unaligned[...] = array
    dtypes = ["u1", ">i4", "u8"] + (["f2", "f4", ">f8", "g", "O"] if array.dtype == float else [])
    return {
        "list": array.tolist(),
        "pandas": (pd.Series, pd.DataFrame)[array.ndim - 1](
            array, index=np.arange(len(array))[::-1]
        ),
        "Fortran": np.asfortranarray(array),
        "strided": np.repeat(array, 3, axis=-1)[..., ::3],
        "backwards": np.flip(np.flip(array).copy()),
        "read-only": np.broadcast_to(array, array.shape),
        "unaligned": unaligned,
        **{dtype: array.astype(dtype) for dtype in dtypes},
    }


def outcome(name, call, **changes):
    """What the call gives, or REFUSED."""
    try:
        return contents(call(**changes))
    except Exception as error:
        error.add_note(f"{name} was given {changes!r}")
        # pybind11's own message lists C++ signatures: it means that a check in Python is missing.
        if not isinstance(error, CLEAR) or "incompatible function arguments" in str(error):
            raise
        return REFUSED


def has_nan(found):
    if isinstance(found, list):
        return any(map(has_nan, found))
    return np.asarray(found).dtype.kind == "f" and np.isnan(found).any()


def fault(name, call, key, label, is_flag):
    """What is wrong with the answer to an odd value, if anything."""
    found = outcome(name, call, **{key: ODD[label]})
    if found is REFUSED:
        return None
    if is_flag or label in DISGUISED:
        clean = bool(ODD[label]) if is_flag else DISGUISED[label][1]
        try:
            return np.testing.assert_equal(found, outcome(name, call, **{key: clean}))
        except AssertionError:
            return "differs from its clean equivalent"
    if label in NONSENSE:
        return "is accepted"
    return "gives NaN" if has_nan(found) else None


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NAMES)
def test_each_parameter_takes_each_odd_value(name):
    call, arguments = valid_call(name)
    expected = contents(call())
    # By scikit-learn's convention, an estimator that needs no y takes one and ignores it.
    ignored = {"y"} if ".fit" in name and arguments["y"] is None else set()
    faults = [
        f"{key}={label} {found}"
        for key in sorted(arguments.keys() - UNREAD - ignored)
        for label in ODD
        if (key, label) not in LEFT_OUT
        if (found := fault(name, call, key, label, isinstance(arguments[key], bool)))
    ]
    assert not faults
    np.testing.assert_equal(contents(call()), expected)


@pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith("plot.")])
def test_an_array_gives_the_same_result_however_it_is_held(name):
    call, arguments = valid_call(name)
    expected = contents(call())
    for key, array in arguments.items():
        for label, held in layouts(array).items() if isinstance(array, np.ndarray) else ():
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*feature names")
                found = contents(call(**{key: held}))
            np.testing.assert_equal(found, expected, f"{key} as {label}")
            np.testing.assert_array_equal(held, array)


ARRAYS = hnp.arrays(
    hnp.floating_dtypes() | hnp.integer_dtypes() | hnp.boolean_dtypes(),
    st.sampled_from([(N,), (N, 1), (N, 2), (N, 2), (N, 11), (N, N), (2,), (3, 2)]),
    elements={"allow_nan": False, "allow_infinity": False},
)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in METHODS if not name.startswith("get_")])
@settings(max_examples=12)
@given(data=st.data())
def test_arrays_may_hold_anything(name, data):
    call, arguments = valid_call(name)
    keys = [key for key, value in arguments.items() if isinstance(value, np.ndarray)]
    changes = data.draw(st.fixed_dictionaries({}, optional=dict.fromkeys(keys, ARRAYS)))
    outcome(name, call, **changes)


PARTS = {
    **dict.fromkeys(["csr", "csc", "bsr"], ("data", "indices", "indptr")),
    **{"coo": ("data", "row", "col"), "dia": ("data", "offsets"), "lil": ("data", "rows")},
}


@st.composite
def malformed_matrices(draw):
    """scipy checks little when it builds a matrix, and nothing when its arrays are changed."""
    kind = draw(st.sampled_from(list(PARTS)))
    matrix = sp.csr_array(np.ones((4, 4)) + 4 * np.eye(4)).asformat(kind, copy=True)
    name = draw(st.sampled_from(PARTS[kind]))
    part = getattr(matrix, name)
    fault = draw(st.sampled_from(["entry", "shorter", "longer"]))
    if fault == "entry":
        number = draw(st.sampled_from([-(2**31), -1, 0, 4, 17, 2**31 - 1]))
        wrong = [number] * draw(st.sampled_from([0, 4, 5000])) if kind == "lil" else number
        part[draw(st.integers(0, len(part) - 1))] = wrong
    else:
        setattr(matrix, name, part[:-1] if fault == "shorter" else np.repeat(part, 2000, axis=0))
    return matrix


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=300)
@given(malformed_matrices())
def test_a_malformed_sparse_matrix_is_refused_or_read_as_a_graph(matrix):
    for use in (lg.SDDSolver, lambda G: lg.smooth(G, np.arange(4), 1), lambda G: lg.cut(G, [0])):
        with contextlib.suppress(*CLEAR):
            use(matrix)
    with contextlib.suppress(*CLEAR):
        adjacency = lg.Graph(matrix).adjacency().toarray()
        assert (adjacency == adjacency.T).all()
        assert adjacency.min() == 0


@pytest.mark.parametrize("index", [-1, N, 2**31 - 1])
def test_a_sparse_vector_with_a_row_out_of_range_is_refused(index):
    p = lg.pagerank(GRAPH, 0, 0.1).tocoo()
    p.coords[0][0] = index
    with pytest.raises((ValueError, IndexError)):
        lg.sweep_cut(GRAPH, p)
