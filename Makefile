# Every target sets up .venv from the lock file first, when it is missing or stale.

PYTHON ?= python3
BIN := .venv/bin
EXTRAS := dev$(shell nvidia-smi -L 2>/dev/null | grep -q '^GPU' && echo ,cuda)
READY := .venv/.ready-$(EXTRAS)

.PHONY: run sweep notebook test test-slow check install benchmark docs lock

run: $(READY)
	$(BIN)/python experiments/run.py --env hopper

sweep: $(READY)
	$(BIN)/python experiments/sweep.py quick

test: $(READY)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m 'not slow'

test-slow: $(READY)
	$(BIN)/python -m pytest -m slow

notebook: $(READY)
	$(BIN)/jupyter lab experiments/analysis.ipynb

check: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(READY)

benchmark: $(READY)
	$(BIN)/python experiments/benchmark.py

# Rewrites the table of settings and the measured tables and figures, and keeps the text around them.
docs: $(READY)
	{ sed '/^| Key /,$$d' docs/choices.md && $(BIN)/ail choices --markdown; } > docs/choices.tmp
	mv docs/choices.tmp docs/choices.md
	$(BIN)/python experiments/publish.py

# Needs uv. The lock holds names and versions for every platform, and no address.
lock:
	uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "ail needs Python 3.11 or later. Name one: make PYTHON=python3.12" >&2; exit 2; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[$(EXTRAS)]'
	@touch $@
