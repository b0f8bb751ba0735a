# Every target first installs what it needs into .venv, from the lock file, if that is missing or stale.

PYTHON ?= python3
BIN := .venv/bin
COMMA := ,
# The extra that suits the GPUs and their driver: cuda, cuda12 or none. `make CUDA=cuda12` chooses.
CUDA := $(shell $(PYTHON) -B -c 'import ail.machine.nvidia; print(ail.machine.nvidia.best_extra())' 2>/dev/null)
TO_RUN := .venv/.ready-run$(CUDA)
TO_DEVELOP := .venv/.ready-dev$(CUDA)

.PHONY: run sweep notebook test test-core test-slow test-lowest check install benchmark reference docs lock

run: $(TO_RUN)
	$(BIN)/python experiments/run.py --env hopper

sweep: $(TO_RUN)
	$(BIN)/python experiments/sweep.py quick

test: $(TO_DEVELOP)
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal -m 'not slow'

# The losses, replay and the samplers, for use while you edit them.
CORE := tests/data tests/networks tests/rewards tests/learners/test_sac.py
test-core: $(TO_DEVELOP)
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal -m 'not slow' $(CORE)

# Some of the tests, on the lowest version of each package that pyproject.toml allows.
LOWEST := .venv/lowest
test-lowest: $(TO_DEVELOP)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[slurm]'
	$(BIN)/uv pip install --quiet --python $(LOWEST) --constraint requirements.lock hypothesis pytest
	$(LOWEST)/bin/python -m pytest -m 'not slow' tests/released tests/csv_files \
		tests/demos/test_formats.py tests/sweeps/test_slurm.py tests/analysis/test_report.py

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

# Measures speed. `make benchmark ARGS=peers` does a part.
benchmark: $(TO_DEVELOP)
	PYTHONPATH=experiments $(BIN)/python -m speed.benchmark $(ARGS)

# Takes over a day of one core from nothing. `make reference ARGS='--methods dac'` does a part.
reference: $(TO_RUN)
	PYTHONPATH=experiments $(BIN)/python -m reference.make $(ARGS)

# Rewrites the table of settings and the measured tables and figures, and keeps the text around them.
docs: $(TO_DEVELOP)
	{ sed '/^| Key /,$$d' docs/choices.md && $(BIN)/ail choices --markdown; } > docs/choices.tmp
	mv docs/choices.tmp docs/choices.md
	PYTHONPATH=experiments $(BIN)/python -m reference.publish $(ARGS)

# The lock holds names and versions for every platform, and no address.
lock: $(TO_DEVELOP)
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock

# JAX's two CUDA builds clash, and these of their packages share files. It takes an extra and its CUDA.
remove = $(if $(wildcard .venv/.ready-*$(1)),$(BIN)/python -m pip uninstall --quiet --yes \
	jax-cuda$(2)-plugin jax-cuda$(2)-pjrt $(foreach name,cudnn nccl nvshmem,nvidia-$(name)-cu$(2)) \
	&& rm .venv/.ready-*$(1))

# The argument lists the extras. A failed install leaves no stamp, so it is tried again.
define install
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "ail needs Python 3.11 or later. Name one: make PYTHON=python3.12" >&2; exit 2; }
	$(PYTHON) -m venv .venv
	$(if $(filter cuda,$(CUDA)),$(call remove,cuda12,12))$(if $(filter cuda12,$(CUDA)),$(call remove,cuda,13))
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.$(if $(1),[$(1)])'
endef

$(TO_RUN): pyproject.toml requirements.lock
	$(call install,$(CUDA))
	@touch $@

$(TO_DEVELOP): pyproject.toml requirements.lock
	$(call install,dev$(CUDA:%=$(COMMA)%))
	@touch $@ $(TO_RUN)
