PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint

demo: $(VENV)/.has-demo
	$(BIN)/python run_demo.py $(ARGS)

test: $(VENV)/.has-test
	$(BIN)/python -m pytest -v $(ARGS)

lint: $(VENV)/.has-dev
	$(BIN)/black --check .
	$(BIN)/pylint protocol actors simulation consensus tests examples benchmarks run_demo.py .ci/*.py
	$(BIN)/mypy --strict

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-demo: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.has-%: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[$*]'
	touch $@
