# Every target does its own set-up, in .venv. It needs only Python 3.11+ and a C++17 compiler.
PYTHON ?= python3
VENV ?= .venv
WERROR ?= OFF

BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
export NO_MKDOCS_2_WARNING := 1

# Folders are listed too, so that deleting a file causes a new install.
SOURCES := CMakeLists.txt pyproject.toml \
           $(shell find cpp/bindings cpp/cmake cpp/include python -not -path '*__pycache__*')
CPP_FILES = $(shell find cpp $(wildcard examples bench) -name '*.[ch]pp' -not -path '*/build/*')

.PHONY: demo test test-python test-manual test-cpp test-bench bench lint format docs wheel clean

demo: $(VENV)/with-plot
	$(BIN)/python examples/terrain.py

test: test-python test-manual test-cpp test-bench

test-python: $(VENV)/with-dev
	$(BIN)/python -m pytest -m 'not manual'

test-manual: $(VENV)/with-dev
	$(BIN)/python -m pytest -m manual

test-cpp: $(VENV)/build-tools
	$(BIN)/cmake -S cpp/tests -B build/cpp-tests -G Ninja -DLAPGRAPH_WERROR=$(WERROR)
	$(BIN)/cmake --build build/cpp-tests
	$(BIN)/ctest --test-dir build/cpp-tests --output-on-failure

# The harness reads /proc, so it runs on Linux only.
test-bench: $(VENV)/with-dev
	if [ -d /proc/self ]; then $(BIN)/python -m bench --quick; fi
	$(BIN)/python -m bench.thesis --quick

# Every speed case, into docs/benchmarks.md. BENCH=--brief spends less time on the peers.
bench: $(VENV)/with-bench
	$(BIN)/python -m bench $(BENCH)
	$(BIN)/python -m bench --render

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
	$(BIN)/python -m pip install --quiet build
	$(BIN)/python -m build

clean:
	rm -rf $(VENV) build dist site

$(VENV)/build-tools:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet scikit-build-core pybind11 cmake ninja
	touch $@

# Installs a real wheel with one extra. The build folder is kept, so only what changed is compiled.
$(VENV)/with-%: $(VENV)/build-tools $(SOURCES)
	@echo "Installing lapgraph[$*]. The first time, compiling takes a few minutes."
	$(BIN)/python -m pip install --quiet --no-build-isolation '.[$*]' \
	    --config-settings=build-dir=build/extension \
	    --config-settings=cmake.define.LAPGRAPH_WERROR=$(WERROR)
	touch $@
