PYTHON ?= python3
BIN := .venv/bin
PROJECTS := pyproject.toml $(wildcard plugins/*/pyproject.toml)

.PHONY: example test lint install-check benchmark

example: .venv/installed
	$(BIN)/moconv convert examples/tiny_cnn.onnx -o build

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install-check:
	PYTHON=$(PYTHON) bash .ci/install-check

# An environment of its own, with moconv installed as users get it.
benchmark:
	$(PYTHON) -m venv build/benchmark-venv
	build/benchmark-venv/bin/pip install -q -r benchmarks/requirements.txt ".[all]"
	build/benchmark-venv/bin/python benchmarks/run.py $(MODELS)

.venv/installed: $(PROJECTS)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q $(addprefix -e ,$(dir $(PROJECTS)))
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/pip install -q -r requirements-dev.txt
	touch $@
