"""The C++ and Cython examples, built against the installed package as a user would build them."""

import importlib
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import eye_array
from scipy.sparse.linalg import spsolve

import lapgraph as lg

ROOT = Path(__file__).parents[1]
NO_PYTHON = "-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON"

pytestmark = [
    pytest.mark.manual,
    pytest.mark.skipif(
        Path(lg.__file__).is_relative_to(ROOT / "python"), reason="needs an installed wheel"
    ),
]


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def configure(source, build, headers, *options):
    run("cmake", "-S", source, "-B", build, "-GNinja", NO_PYTHON, *options)
    commands = (build / "build.ninja").read_text()
    assert "-ffp-contract=off" in commands
    assert str(headers) in commands
    assert Path(headers, "lapgraph/lapgraph.hpp").exists()


def test_cpp_from_the_wheel(tmp_path):
    found = f"-Dlapgraph_DIR={lg.get_cmake_dir()}"
    configure(ROOT / "examples/cpp", tmp_path, lg.get_include(), found)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    low, high, size = map(float, re.findall(r"-?[\d.]+", run(tmp_path / "two_blobs")))
    assert abs(low) < 0.25
    assert abs(high - 1) < 0.25
    assert abs(size - 1000) <= 10


def test_cpp_from_cmake_install(tmp_path):
    run("cmake", "-S", ROOT, "-B", tmp_path / "core", "-GNinja", NO_PYTHON)
    run("cmake", "--install", tmp_path / "core", "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    found = f"-DCMAKE_PREFIX_PATH={prefix}"
    configure(ROOT / "examples/cpp", tmp_path / "build", prefix / "include", found)


def test_cpp_through_add_subdirectory(tmp_path):
    lists = shutil.copytree(ROOT / "examples/cpp", tmp_path / "source") / "CMakeLists.txt"
    vendored = f'add_subdirectory("{ROOT.as_posix()}" lapgraph)'
    lists.write_text(re.sub(r"find_package\(.*\)", vendored, lists.read_text()))
    configure(lists.parent, tmp_path / "build", ROOT / "cpp/include")


def test_the_three_version_numbers_agree():
    cmake = Path(lg.get_cmake_dir(), "lapgraphConfigVersion.cmake").read_text()
    assert f'set(PACKAGE_VERSION "{lg.__version__.partition(".dev")[0]}")' in cmake
    assert version("lapgraph") == lg.__version__


@pytest.mark.parametrize("name", ["cpp/two_blobs.cpp", "cython/many_queries.pyx"])
def test_the_manual_shows_lines_of_the_example(name):
    page = (ROOT / "docs/cpp-and-cython.md").read_text(encoding="utf-8")
    shown = page.split(f"```{Path(name).parent}\n")[1].split("```")[0]
    source = iter((ROOT / "examples" / name).read_text().splitlines())
    for line in shown.splitlines():
        assert line.strip() in map(str.strip, source), line


@pytest.fixture(scope="module")
def many_queries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cython")
    source = shutil.copytree(ROOT / "examples/cython", folder / "source")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CPPFLAGS", "-O0 -g0")  # compiles in a fraction of the time
        install = [sys.executable, "-m", "pip", "install", "--no-build-isolation", "--no-deps"]
        run(*install, "--target", folder / "site", source)
        patch.syspath_prepend(folder / "site")
        return importlib.import_module("many_queries")


X = np.random.default_rng(0).normal(size=(600, 2)) + np.repeat([0, 8], 300)[:, None]


def test_cython_smooths(many_queries):
    Y = np.random.default_rng(1).normal(size=(3, len(X)))
    A = eye_array(len(X)) + 2 * lg.radius_graph(X, 0.5).laplacian()
    expected = spsolve(A.tocsc(), Y.T).T
    np.testing.assert_allclose(many_queries.smooth_rows(X, Y, 0.5, 2), expected, atol=1e-6)


def test_cython_finds_clusters(many_queries):
    sizes = many_queries.cluster_sizes(X, np.array([0, 599], dtype=np.int32), 15)
    assert sizes.tolist() == [300, 300]


def test_errors_cross_from_nogil_code_into_python(many_queries):
    with pytest.raises(ValueError, match="out of range"):
        many_queries.cluster_sizes(X, np.array([600], dtype=np.int32), 15)
    with pytest.raises(ValueError, match="one entry for each node"):
        many_queries.smooth_rows(X, np.ones((1, 5)), 0.5, 2)


def test_every_declaration_matches_the_headers(tmp_path):
    source = tmp_path / "everything.cpp"
    run(sys.executable, "-m", "cython", "-+", "-o", source, ROOT / "tests/cimport_everything.pyx")
    includes = [f"-I{lg.get_include()}", f"-I{sysconfig.get_path('include')}"]
    run("c++", "-std=c++17", "-fsyntax-only", *includes, source)
