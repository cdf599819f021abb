PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check $(PIP_FLAGS)

.PHONY: setup system demo test lint

setup: .venv/.complete

demo: .venv/.demo
	@$(BIN)/python -m relations.demo
	@$(BIN)/morph discover toolz.itertoolz --seconds 15 --seed 0

test: setup
	$(BIN)/python tools/run_tests.py $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

system:
	@sh tools/system_packages.sh

$(BIN)/python:
	$(PYTHON) -m venv .venv

# A new venv may have a pip that knows no dependency groups.
.venv/.pip: | $(BIN)/python
	$(INSTALL) "pip>=25.1"
	@touch $@

.venv/.demo: pyproject.toml | .venv/.pip
	$(INSTALL) -e . --group demo
	@touch $@

.venv/.complete: pyproject.toml | .venv/.pip system
	$(INSTALL) -e ".[all]" --group dev
	$(INSTALL) --no-deps --group no-deps
	@touch $@
