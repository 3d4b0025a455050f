PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-oldest lint

demo: $(VENV)/.has-demo
	$(BIN)/python run_demo.py $(ARGS)

test: $(VENV)/.has-test
	$(BIN)/python -m pytest -v $(ARGS)

# Each "name>=version" in setup.cfg becomes "name==version".
test-oldest:
	$(PYTHON) -m venv --clear .venv-oldest
	sed -nE 's/^ +([a-z0-9-]+)(\[.*\])?>=([0-9.]+).*/\1==\3/p' setup.cfg >.venv-oldest/pins
	.venv-oldest/bin/python -m pip install -q -c .venv-oldest/pins -e '.[test,cluster]'
	.venv-oldest/bin/python -m pytest -q $(ARGS)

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
