# Needs only Python 3.11 or later, and make.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo test test-slow lint

demo: .venv/base
	$(BIN)/simeval run samples/clinic --replay samples/clinic/recording.json

test: .venv/dev
	$(BIN)/pytest --numprocesses auto

# Downloads small language and speech models, and needs chromium on the PATH.
test-slow: .venv/dev
	$(BIN)/pytest -m 'real_models or browser'

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	@touch $@ .venv/base
