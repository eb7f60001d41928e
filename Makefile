PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
DEMO := -m experiment=demo model=distilgpt2,grover-distil side=left,right
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: setup run test test-all test-slurm lint bench constraints

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -c constraints.txt -e '.[dev]'
	touch $@

run: $(READY)
	$(BIN)/biasnews run $(DEMO)
	$(BIN)/biasnews bench-detectors $(DEMO)
	@$(BIN)/biasnews report

test: $(READY)
	$(PYTEST)

test-all: $(READY)
	$(BIN)/pytest -m ''

# Needs Debian's slurm-wlm and munge, and root.
test-slurm: $(READY)
	tests/slurm/with_one_node.sh $(BIN)/pytest -m slow tests/slurm

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# DATA names a file of real articles; the default is the embedded speeches.
bench: $(READY)
	$(BIN)/pip install --quiet -c constraints.txt -e '.[bench]'
	$(BIN)/python experiments/speed/bench.py $(DATA)

# Pins what .venv holds. The local suffix of a CPU or CUDA build of torch is dropped.
constraints:
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
