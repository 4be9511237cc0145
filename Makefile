PYTHON ?= python3
BIN := .venv/bin

.PHONY: scan test lint wheel-check benchmark results

scan: .venv/.installed
	$(BIN)/mirage evaluate --compare

test: .venv/.installed
	$(BIN)/python -m pytest -q -n 2 --dist=loadfile --no-loadscope-reorder

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

wheel-check:
	PYTHON=$(PYTHON) bash .ci/check_wheel

benchmark: .venv/.peers
	@$(BIN)/python -m benchmarks.run

results: .venv/.installed
	$(BIN)/mirage reproduce --workdir=results --only=report

.venv/.installed: setup.cfg
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

.venv/.peers: .venv/.installed
	$(BIN)/python -m pip install --quiet torch==2.13.0 lark==1.3.1
	touch $@
