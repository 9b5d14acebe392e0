PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: install demo test test-fast test-local lint bench

install: .venv/installed-base

demo: .venv/installed-local
	$(BIN)/pizarra run --demo --board "$${PIZARRA_BOARD:-.demo}"

test: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses auto

test-fast: .venv/installed-dev
	$(BIN)/python -m pytest --no-processes --quiet -rfE

test-local: .venv/installed-dev .venv/installed-local
	$(BIN)/python -m pytest -m local_model

lint: .venv/installed-dev .venv/installed-local
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev .venv/installed-bench
	$(BIN)/python -m benchmarks.speed

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Pizarra needs Python 3.11 or later; try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed-base: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable .
	@touch $@

# Real runners for the tests that read their output. Without them, those tests are skipped.
.venv/installed-runners: | $(BIN)/pip
	npm install --silent --no-package-lock --no-fund --no-audit --prefix .venv/runners jest@30.5.2 vitest@3.2.7 vite@7.3.8
	@touch $@

# A real forge for the tests. Without it, those that need one are skipped.
.venv/installed-gitea: | $(BIN)/pip
	micromamba create --yes --quiet --prefix $(CURDIR)/.venv/gitea --channel conda-forge gitea=1.25.5
	@touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[$*]'
	@touch $@
