PYTHON ?= python3
BIN := .venv/bin
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint quick soak bench docs

demo: .venv/product
	@$(BIN)/bondsmith demo

test: .venv/tests
	@$(MAKE) --no-print-directory --jobs 2 lint .tools/installed
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

quick: .venv/tests
	$(BIN)/pytest -n auto -m "not slow"

soak: .tools/installed
	BONDSMITH_LONG=1 $(BIN)/pytest -n auto --dist worksteal --timeout 7200

bench: .tools/installed
	$(BIN)/python -m tests.bench

docs: .venv/tests
	$(BIN)/python -m tests.manual.reference

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/tests: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	@touch $@ .venv/product

.tools/installed: .ci/tools.py | .venv/tests
	$(BIN)/python .ci/tools.py
