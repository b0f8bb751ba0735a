# Every target first installs what it needs into .venv, from the lock file, if that is missing or stale.

PYTHON ?= python3
BIN := .venv/bin
COMMA := ,
CUDA := $(shell nvidia-smi -L 2>/dev/null | grep -q '^GPU' && echo cuda)
TO_RUN := .venv/.ready-run$(CUDA)
TO_DEVELOP := .venv/.ready-dev$(CUDA)

.PHONY: run sweep notebook test test-slow check install benchmark docs lock

run: $(TO_RUN)
	$(BIN)/python experiments/run.py --env hopper

sweep: $(TO_RUN)
	$(BIN)/python experiments/sweep.py quick

test: $(TO_DEVELOP)
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal -m 'not slow'

test-slow: $(TO_DEVELOP)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m slow

notebook: $(TO_DEVELOP)
	$(BIN)/jupyter lab experiments/analysis.ipynb

check: $(TO_DEVELOP)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(TO_DEVELOP)

benchmark: $(TO_DEVELOP)
	$(BIN)/python experiments/benchmark.py

# Rewrites the table of settings and the measured tables and figures, and keeps the text around them.
docs: $(TO_DEVELOP)
	{ sed '/^| Key /,$$d' docs/choices.md && $(BIN)/ail choices --markdown; } > docs/choices.tmp
	mv docs/choices.tmp docs/choices.md
	$(BIN)/python experiments/publish.py

# Needs uv. The lock holds names and versions for every platform, and no address.
lock:
	uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock

# The argument lists the extras. A failed install leaves no stamp, so it is tried again.
define install
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "ail needs Python 3.11 or later. Name one: make PYTHON=python3.12" >&2; exit 2; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.$(if $(1),[$(1)])'
endef

$(TO_RUN): pyproject.toml requirements.lock
	$(call install,$(CUDA))
	@touch $@

$(TO_DEVELOP): pyproject.toml requirements.lock
	$(call install,dev$(CUDA:%=$(COMMA)%))
	@touch $@ $(TO_RUN)
