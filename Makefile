PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench

demo: .venv/base
	mkdir -p demo
	$(BIN)/tellwhich train examples/tickets.csv -o demo/tickets.tellwhich
	$(BIN)/tellwhich predict demo/tickets.tellwhich --say "My parcel never came" --explain

test: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2

bench: .venv/bench
	$(BIN)/python benchmarks/compare.py $(DATA)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

# The tests pin the PyTorch that they are known to pass with.
.venv/test .venv/bench: .venv/%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet torch==2.13.0 --editable ".[$*]"
	touch $@
