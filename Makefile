PYTHON ?= python3
TORCH ?= 2.13.0
VENV := .venv
BIN := $(VENV)/bin
DEMO := build/demo

.PHONY: demo test lint test-recorder

demo: $(VENV)/.has-runtime
	rm -rf $(DEMO)
	TORCH_TRACE=$(DEMO) $(BIN)/python examples/train.py
	$(BIN)/graphtrace check $(DEMO)
	$(BIN)/graphtrace render $(DEMO) -o report.html

test: lint
	$(BIN)/python -m compileall -q graphtrace
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The recorder's tests on another torch: make test-recorder TORCH=2.8.0
test-recorder: OTHER ?= .venv-torch-$(TORCH)
test-recorder: $(VENV)/.has-dev
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(OTHER)
	$(BIN)/uv pip install --quiet --python $(OTHER)/bin/python torch==$(TORCH) --editable . \
		filelock hypothesis pytest tlparse==0.4.3
	$(OTHER)/bin/python -m pytest tests/record

$(VENV)/.has-runtime: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet torch==2.13.0 --editable .
	touch $@

$(VENV)/.has-dev: $(VENV)/.has-runtime
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
