PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
PARALLEL := --numprocesses logical --maxprocesses 4 --dist worksteal

.PHONY: demo lint test peers test-all test-gpu test-lowest bench manual

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[cluster,export,formats,tensorboard,testing]" --group dev
	touch $@

demo: $(READY)
	rm -rf runs/demo
	$(BIN)/dakit train difd --source examples/demo/cafes.csv --target examples/demo/phones.csv \
		--out runs/demo encoder.vectors=random encoder.tune_vectors=true train.epochs=40
	head -n 5 runs/demo/target_predictions.csv
	$(BIN)/dakit report runs/demo

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest $(PARALLEL) -m "not slow"

# The peers' own requirements would replace torch, and their losses need only these.
peers: $(READY)
	$(BIN)/python -m pip install --quiet --no-deps skada skorch tabulate pytorch-adapt \
		pytorch-metric-learning torchmetrics lightning-utilities accelerate sentence-transformers

test-all: lint peers
	$(BIN)/pytest $(PARALLEL)

test-gpu: $(READY)
	DAKIT_TEST_GPU=1 $(BIN)/pytest tests/core/training/test_devices.py
	$(BIN)/python benchmarks/devices.py

# The quick tests on the lowest version of each dependency that pyproject.toml allows.
test-lowest: $(READY)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --resolution lowest-direct --only-binary :all: --all-extras pyproject.toml -o build/lowest.txt
	$(PYTHON) -m venv --clear build/lowest
	$(BIN)/python -m pip --python build/lowest/bin/python install --quiet -c constraints.txt -c build/lowest.txt -e ".[cluster,export,formats,tensorboard,testing]" --group dev
	build/lowest/bin/pytest $(PARALLEL) -m "not slow"

BENCHMARKS ?= epoch fit direct mmd predict overhead fine_tuning whole_run interfaces parts scale

bench: peers
	for name in $(BENCHMARKS); do echo; echo $$name; $(BIN)/python benchmarks/$$name.py || exit; done

manual: $(READY)
	$(BIN)/mkdocs build --strict
