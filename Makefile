# Every target does its own set-up, in .venv. It needs only Python 3.11+ and a C++17 compiler.
PYTHON ?= python3
VENV ?= .venv
WERROR ?= OFF
OLDEST_PYTHON ?= python3.11
NEWEST_PYTHON ?= $(shell for n in $$(seq 30 -1 11); do python3.$$n -c '' 2>/dev/null && \
                         echo python3.$$n && break; done)

BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
# Python compiles the few modules that are imported, so pip need not compile them all.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check
unexport PYTHONDONTWRITEBYTECODE
export NO_MKDOCS_2_WARNING := 1

# Folders are listed too, so that deleting a file causes a new install.
SOURCES := CMakeLists.txt pyproject.toml \
           $(shell find cpp/bindings cpp/cmake cpp/include python -not -path '*__pycache__*')
CPP_FILES = $(shell find cpp $(wildcard examples bench) -name '*.[ch]pp' -not -path '*/build/*')

.PHONY: demo test test-python test-manual test-thesis test-cpp test-bench test-oldest test-newest \
        test-cross bench lint format docs wheel clean

demo: $(VENV)/with-plot
	$(BIN)/python examples/terrain.py

test: test-python test-cpp test-manual test-thesis

test-python: $(VENV)/with-test
	$(BIN)/python .ci/wheel_tests.py

test-manual: $(VENV)/with-test
	$(BIN)/python -m pytest -m manual

test-thesis: $(VENV)/with-test
	$(BIN)/python -m bench.thesis --quick

test-cpp: $(VENV)/build-tools
	$(BIN)/cmake -S cpp/tests -B build/cpp-tests -G Ninja -DLAPGRAPH_WERROR=$(WERROR)
	$(BIN)/cmake --build build/cpp-tests
	$(BIN)/ctest --test-dir build/cpp-tests --output-on-failure

# The harness reads /proc, so it runs on Linux only.
test-bench: $(VENV)/with-bench
	$(BIN)/python -m bench --quick

# Each library is held to the lower bound that pyproject.toml gives it. Later releases of pytest
# and pyparsing warn about the oldest scikit-learn and matplotlib.
test-oldest:
	rm -rf build/oldest && mkdir -p build/oldest
	grep -oE '"[a-z][^" ]*>=[0-9.]+' pyproject.toml | sed -E 's/"|\[.*\]//g; s/>=/==/' \
	    > build/oldest/bounds.txt
	printf 'pytest<9\npyparsing<3.3\n' >> build/oldest/bounds.txt
	PIP_CONSTRAINT=$(abspath build/oldest/bounds.txt) \
	    $(MAKE) test-python VENV=build/oldest PYTHON=$(OLDEST_PYTHON)

test-newest:
	rm -rf build/newest
	$(MAKE) test-python VENV=build/newest PYTHON=$(NEWEST_PYTHON)

# Compiles every header, and the C++ example, for other systems. Nothing is linked or run.
test-cross: $(VENV)/build-tools
	$(INSTALL) ziglang
	mkdir -p build/cross
	printf '#include "%s"\n' $(abspath $(wildcard cpp/include/*/*/*.hpp examples/cpp/*.cpp)) \
	    > build/cross/all.cpp
	for target in x86_64-windows-gnu x86_64-macos aarch64-macos aarch64-linux-gnu; do \
	    $(BIN)/python -m ziglang c++ -target $$target -std=c++17 -Wall -Wextra -Werror \
	        -Wno-unused-private-field \
	        -Icpp/include -c build/cross/all.cpp -o build/cross/$$target.o || exit; \
	done

# Every speed case, into docs/benchmarks.md. BENCH=peers runs one group.
bench: $(VENV)/with-bench
	$(BIN)/python -m bench $(BENCH)

lint: $(VENV)/with-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)/mypy

format: $(VENV)/with-dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(CPP_FILES)

docs: $(VENV)/with-dev
	$(BIN)/mkdocs build --strict

# The wheel is built from the sdist, which shows that the sdist is complete.
wheel: $(VENV)/build-tools
	rm -rf dist
	$(INSTALL) build
	$(BIN)/python -m build

clean:
	rm -rf $(VENV) build dist site

$(VENV)/build-tools:
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) scikit-build-core pybind11 cmake ninja
	touch $@

# Installs a real wheel with one extra. The build folder is kept, so only what changed is compiled.
$(VENV)/with-%: $(VENV)/build-tools $(SOURCES)
	@echo "Installing lapgraph[$*]. The first time, compiling takes a minute or two."
	$(INSTALL) --no-build-isolation '.[$*]' \
	    --config-settings=build-dir=$(VENV)/extension \
	    --config-settings=cmake.define.LAPGRAPH_WERROR=$(WERROR)
	touch $@
