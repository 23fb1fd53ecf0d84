PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test quick lint bench

demo: .venv/.main
	$(BIN)/manyref score examples/temperatures.jsonl --report report.html

test: .venv/.dev
	$(BIN)/python -m pytest

quick: .venv/.dev
	$(BIN)/python -m pytest -m "not large and not slow"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(SUITES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.main: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.dev: pyproject.toml constraints.txt tests/setup.sh | $(BIN)/python
	$(INSTALL) '.[dev]'
	sh tests/setup.sh
	touch $@ .venv/.main
