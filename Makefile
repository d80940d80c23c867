PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
READY_5 := .venv-5/.installed
ON_5 := families libraries exports screening services scoring encoders distilled_mirror task_audit downstream tokenizers gpu real

.PHONY: report test test-5 test-slurm verify bench lab setup

report: $(READY)  ## run the quick study, and print the path of its report
	@$(BIN)/pedb run quick

test: $(READY)  ## lint, types and tests; three workers for two cores, since one is often waiting for a kernel
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m compileall -q pedb_lib  # once, and not in each of the many processes that the tests start
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

test-5: $(READY) $(READY_5)  ## the tests of models and exports, on transformers 5
	OMP_NUM_THREADS=1 PEDB_OTHER_PYTHON=$(abspath $(BIN))/python .venv-5/bin/pytest --numprocesses 2 $(ON_5:%=tests/test_%.py)

test-slurm: $(READY)  ## against a one-node Slurm of its own; needs root, and Slurm and MUNGE installed
	OMP_NUM_THREADS=1 $(BIN)/pytest tests/slurm

bench: $(READY)  ## speed and memory; PARTS="scoring cda" picks some
	@$(BIN)/python -m checks.bench $(PARTS)

verify: $(READY)  ## recompute published figures; PARTS="crows seat" picks some
	@$(BIN)/python checks/verify.py $(PARTS)

lab: $(READY)  ## JupyterLab, on this environment's kernel even if another "python3" is registered
	JUPYTER_PREFER_ENV_PATH=1 PATH="$(abspath $(BIN)):$$PATH" $(BIN)/jupyter lab

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("pedb needs Python 3.11 or later: make PYTHON=python3.11")'
	@echo "Installing pedb into .venv, which takes a few minutes" >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[adapters,dev]' >&2
	@touch $@

# A plain install, as most users have it. It pins what constraints.txt does, but for transformers and its kin.
$(READY_5): pyproject.toml constraints.txt constraints-5.txt
	@test -x .venv-5/bin/pip || $(PYTHON) -m venv .venv-5
	@cat constraints-5.txt constraints.txt | awk -F== '!seen[$$1]++' > .venv-5/constraints.txt
	@.venv-5/bin/pip install --quiet --constraint .venv-5/constraints.txt --editable '.[dev]' >&2
	@touch $@
