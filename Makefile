PYTHON ?= python3
TORCH ?= 2.13.0
VENV := .venv
BIN := $(VENV)/bin
DEMO := build/demo

PAGE_TOOLS := node_modules/.package-lock.json

.PHONY: demo test lint page test-recorder

demo: $(VENV)/.has-runtime
	rm -rf $(DEMO)
	TORCH_TRACE=$(DEMO) $(BIN)/python examples/train.py
	$(BIN)/graphtrace check $(DEMO)
	$(BIN)/graphtrace render $(DEMO) -o report.html

# Three workers keep two cores busy, since many tests wait for a job.
test: lint
	$(BIN)/python -m compileall -q graphtrace
	$(BIN)/pytest -n 3 --dist loadfile

lint: $(VENV)/.has-dev $(PAGE_TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

# After a change to templates/report/ or to graphtrace/report/html/payload/.
page: $(VENV)/.has-dev $(PAGE_TOOLS)
	$(BIN)/python -m tools.payload_types > templates/report/core/payload.d.ts
	npm run --silent format
	npm run --silent bundle

# The recorder's tests on another torch: make test-recorder TORCH=2.8.0
test-recorder: OTHER ?= .venv-torch-$(TORCH)
test-recorder: $(VENV)/.has-dev
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(OTHER)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(OTHER)/bin/python torch==$(TORCH) --editable '.[pictures]' \
		filelock hypothesis pytest tlparse==0.4.3
	$(OTHER)/bin/python -m pytest tests/record

$(PAGE_TOOLS): package.json package-lock.json
	npm ci

$(VENV)/.has-runtime: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet torch==2.13.0 --editable '.[pictures]'
	touch $@

$(VENV)/.has-dev: $(VENV)/.has-runtime
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
