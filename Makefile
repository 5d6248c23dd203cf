# Every target does its own set-up, in .venv. It needs only Python 3.11+ and a C++17 compiler.
PYTHON ?= python3
VENV ?= .venv
WERROR ?= OFF

BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

# Folders are listed too, so that deleting a file causes a new install.
SOURCES := CMakeLists.txt pyproject.toml \
           $(shell find cpp/bindings cpp/cmake cpp/include python -not -path '*__pycache__*')
CPP_FILES = $(shell find cpp $(wildcard examples bench) -name '*.[ch]pp' -not -path '*/build/*')

.PHONY: demo test test-python test-manual test-bench lint format clean

demo: $(VENV)/with-plot
	$(BIN)/python examples/terrain.py

test: test-python test-manual test-bench

test-python: $(VENV)/with-dev
	$(BIN)/python -m pytest -m 'not manual'

test-manual: $(VENV)/with-dev
	$(BIN)/python -m pytest -m manual

# The harness reads /proc, so it runs on Linux only.
test-bench: $(VENV)/with-dev
	if [ -d /proc/self ]; then $(BIN)/python -m bench --quick; fi

lint: $(VENV)/with-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)/mypy

format: $(VENV)/with-dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(CPP_FILES)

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
