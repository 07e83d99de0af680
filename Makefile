# Needs only Python 3.11 or later, and make.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo test test-slow test-install lint recordings

demo: .venv/base
	$(BIN)/simeval run samples/clinic --replay samples/clinic/recording.json

test: .venv/dev
	$(BIN)/pytest --numprocesses auto

# Downloads small language and speech models, and needs chromium on the PATH.
test-slow: .venv/dev
	$(BIN)/pytest -m 'real_models or browser'

test-install: .venv/base
	PYTHON=$(PYTHON) .ci/test-install

# Makes the samples' recordings again with the local model, which takes a while.
recordings: .venv/dev
	rm -f samples/*/recording.json
	for sample in samples/*/; do $(BIN)/simeval run $$sample --model local --record $${sample}recording.json || exit; done
	$(BIN)/simeval sweep samples/shop --model local --record samples/shop/recording.json; [ $$? = 1 ]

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
