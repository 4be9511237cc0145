PYTHON ?= python3
BIN := .venv/bin

.PHONY: scan test test-device lint wheel-check benchmark features accuracy from-scratch estimates results

scan: .venv/.installed
	$(BIN)/mirage evaluate --compare

test: .venv/.installed
	$(BIN)/python -m pytest -q -n 2 --dist=loadfile --no-loadscope-reorder

test-device: .venv/.installed
	$(BIN)/python -m pytest -q --confcutdir=tests/device tests/device/on_device.py

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

wheel-check:
	PYTHON=$(PYTHON) bash .ci/check_wheel

benchmark: .venv/.peers
	@$(BIN)/python -m benchmarks.run

features: .venv/.installed
	@$(BIN)/python -m benchmarks.features

accuracy: .venv/.installed
	@$(BIN)/python -m benchmarks.accuracy

from-scratch: .venv/.installed
	@$(BIN)/python -m benchmarks.from_scratch

estimates: .venv/compilers/.installed
	@unshare --net --map-root-user .venv/compilers/bin/python -m benchmarks.estimates

results: .venv/.installed
	$(BIN)/mirage reproduce --workdir=results --only=report

.venv/.installed: setup.cfg
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

.venv/.peers: .venv/.installed
	$(BIN)/python -m pip install --quiet torch==2.13.0 lark==1.3.1
	touch $@

# These compilers get an environment of their own, since JAX would look for their devices.
# One that cannot be installed is skipped.
.venv/compilers/.installed: .venv/.installed
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable . jax==0.10.2
	-$(@D)/bin/python -m pip install --quiet --no-deps "libtpu==0.0.42.*"
	-$(@D)/bin/python -m pip install --quiet --no-deps jax-cuda13-pjrt==0.10.2 jax-cuda13-plugin==0.10.2
	touch $@
