# Needs only Python 3.11 or later and Rust. Everything else goes into .venv.
PYTHON ?= python3
VENV := $(CURDIR)/.venv
export VIRTUAL_ENV := $(VENV)
export PATH := $(VENV)/bin:$(PATH)
PIP := $(VENV)/bin/python -m pip install --quiet

.PHONY: demo test quick lint install-check bench docs pictures build dev

demo: build
	$(VENV)/bin/riskbound demo

test: lint
	cargo test --quiet
	$(VENV)/bin/pytest -n auto

# It installs and builds nothing, so run `make dev` once first, and again after a change to the Rust.
quick:
	$(VENV)/bin/pytest -n auto -m "not slow"

lint: docs
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	cargo fmt --check
	cargo clippy --quiet --all-targets --features python -- -D warnings

install-check: build
	$(VENV)/bin/python scripts/check_installs.py

bench: dev
	$(PIP) --group bench
	set -e; for name in peers jobs features growth awkward plugins applications decisions detection smaller_sets logs units scale $${RISKBOUND_DATA:+bounds}; do \
		$(VENV)/bin/python benchmarks/$$name.py; \
	done

docs: dev
	$(VENV)/bin/mkdocs build --strict

pictures: dev
	set -e; for script in scripts/pictures/*.py; do $(VENV)/bin/python $$script; done

build: $(VENV)/.ready
	$(VENV)/bin/maturin develop --release --quiet
	$(VENV)/bin/python -m compileall -q python

dev: $(VENV)/.ready
	$(PIP) --group dev
	$(VENV)/bin/maturin develop --release --quiet --extras dask,excel,hdf5,images,nifti,plots,report,sklearn,tables,testing,zarr
	$(VENV)/bin/python -m compileall -q python

$(VENV)/.ready:
	$(PYTHON) -m venv $(VENV)
	$(PIP) "pip>=25.1" "maturin>=1.9.4,<2"
	touch $@
