PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
# Tests start hundreds of processes, which are three times slower to start without cached bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup fit example test test-containers test-gpu lint site stubs reference monitoring release-api lock test-weights

setup: $(READY)
	$(BIN)/python -m scripts.compile_kernels

$(READY): pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Foldlink needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --requirement requirements.txt
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --editable .
	touch $@

example: $(READY)
	rm -rf results/haemoglobin
	$(BIN)/foldlink predict examples/haemoglobin/haemoglobin.fasta \
		--database examples/haemoglobin/globins45.fasta \
		--crosslinks examples/haemoglobin/crosslinks.csv -o results/haemoglobin

test: $(READY)
	$(BIN)/python -m pytest --numprocesses 3 --dist loadfile

test-containers: test-weights
	$(BIN)/python -m tests.containers $(if $(BRIEF),--brief)

test-gpu: $(READY)
	nvidia-smi -L
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint deploy/cuda-constraints.txt --group inference
	$(BIN)/python -m pytest -m gpu
	$(BIN)/python -m benchmarks.inference --device cuda
	$(BIN)/python -m benchmarks.contacts --device cuda

lint: $(READY) site
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint
	$(BIN)/buf breaking --against protos/released.binpb
	$(BIN)/buf format --diff --exit-code
	$(BIN)/python scripts/generate_stubs.py --check
	$(BIN)/python scripts/generate_reference.py --check
	$(BIN)/python scripts/generate_monitoring.py --check

site: $(READY)
	$(BIN)/mkdocs build --strict

stubs: $(READY)
	$(BIN)/python scripts/generate_stubs.py

reference: $(READY)
	$(BIN)/python scripts/generate_reference.py

monitoring: $(READY)
	$(BIN)/python scripts/generate_monitoring.py

fit: $(READY)
	$(BIN)/python -m scripts.fit

release-api: $(READY)
	$(BIN)/buf build --exclude-source-info --output protos/released.binpb

lock:
	$(BIN)/uv lock
	$(BIN)/uv export --quiet --frozen --no-emit-project --no-header --output-file requirements.txt
	$(BIN)/uv export --quiet --frozen --only-group inference --no-hashes --no-annotate --no-header \
		--output-file deploy/cuda-constraints.txt

test-weights: $(READY)
	$(BIN)/python -m scripts.fetch_test_weights
