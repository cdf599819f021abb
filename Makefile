PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
REQUIREMENTS := $(wildcard requirements/*.txt)
NO_DEPS := requirements/no-deps.txt

.PHONY: setup system demo test lint

setup: .venv/.complete

demo: .venv/.demo
	@$(BIN)/python -m relations.demo
	@$(BIN)/morph discover toolz.itertoolz --seconds 15 --seed 0

test: setup
	$(BIN)/python -m pytest -n auto $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

system:
	@sh requirements/system.sh

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml requirements/demo.txt | $(BIN)/python
	$(INSTALL) -e . -r requirements/demo.txt
	@touch $@

.venv/.complete: pyproject.toml $(REQUIREMENTS) | $(BIN)/python system
	$(INSTALL) -e ".[all]" $(addprefix -r ,$(filter-out $(NO_DEPS),$(REQUIREMENTS)))
	$(INSTALL) --no-deps -r $(NO_DEPS)
	@touch $@
