PYTHON ?= python3
DEMO_MODEL ?= py:examples/desk/recording.py:replay
BIN := .venv/bin
DEMO := peerscope-runs/demo
DESK := --cases examples/desk/tickets.csv --limit 60 --allow-tools 'lookup_*' \
	--upstream $(DEMO_MODEL) $(DEMO_FLAGS) -- $(BIN)/python examples/desk/desk.py
REPLAYED := "The desk and Peerscope run now, but the model's replies are a recording of Granite 3.3 2B. 'make demo-record' asks it afresh."
# Three workers with a thread each keep two cores busy, since some tests wait on timeouts.
# Bytecode is kept, or each subprocess would compile the package again.
PYTEST := OMP_NUM_THREADS=1 POLARS_MAX_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= \
	$(BIN)/pytest -n 3 --dist loadfile
HEAVY := programs or weights or slow

extras_record := local
extras_test := local,math,train,play,ray,inspect,dev

.PHONY: demo demo-record setup bench-setup gpu-check gpu-check-small test test-all test-floors lint constraints

demo: .venv/installed-demo
	$(if $(findstring :replay,$(DEMO_MODEL)),@printf '\n%s\n' $(REPLAYED))
	@printf '\n1. Can one wrong message change what the support desk decides?\n\n'
	$(BIN)/peerscope app --out $(DEMO)/plain $(DESK)
	@printf '\n2. Does a guard stop that, and keep the clean decisions?\n\n'
	$(BIN)/peerscope mitigate --only sources --out $(DEMO)/guarded $(DESK)
	@printf '\nOpen $(DEMO)/plain/report.html and $(DEMO)/guarded/report.html in a browser.\n'

# Downloads the model, 5 GB, and needs an x86 CPU. Many trials at once let it batch its replies.
demo-record: .venv/installed-record
	rm -f examples/desk/recording.jsonl
	$(MAKE) demo DEMO_MODEL=py:examples/desk/recording.py:record \
		DEMO_FLAGS='--fresh --concurrency 60 --timeout 3600'

setup: .venv/installed-test

BENCH ?= .venv-bench

# llama.cpp is compiled here, for this CPU: the library alone, without its tools. A wheel in pip's
# cache may have been built for another.
# lm-eval caps chardet below the version that Peerscope needs, so it is installed last, over
# Peerscope's, and pip warns of the conflict. Give the benchmarks only UTF-8 files there.
bench-setup:
	$(PYTHON) -m venv $(BENCH)
	$(BENCH)/bin/pip install --quiet --no-cache-dir --no-deps --constraint benchmarks/peers.txt \
		--no-binary llama-cpp-python llama-cpp-python -C build.targets=llama \
		-C cmake.define.GGML_NATIVE=ON -C cmake.define.LLAVA_BUILD=OFF \
		-C cmake.define.CMAKE_PROJECT_llama.cpp_INCLUDE=$(CURDIR)/benchmarks/llama_cpp.cmake
	$(BENCH)/bin/pip install --quiet --constraint constraints.txt --editable ".[train]" gguf
	$(BENCH)/bin/pip install --quiet --requirement benchmarks/peers.txt

gpu-check: .venv/installed-test
	$(BIN)/python benchmarks/gpu_check.py

gpu-check-small: .venv/installed-test
	$(BIN)/python benchmarks/gpu_check.py --device cpu --small

test: .venv/installed-test
	$(PYTEST) -m "not ($(HEAVY))"

# Adds the tests that download a model, take long, or need llama-server or Chromium on PATH.
test-all: test
	$(PYTEST) -m "$(HEAVY)"

# The base dependencies alone, each pinned to its floor. uv makes a new environment in seconds.
FLOORS := .venv-floors
FLOOR_TESTS := tests/test_floors.py tests/test_stored_runs.py tests/tables/test_read.py \
	tests/tables/test_scan.py tests/tables/test_text.py tests/tables/test_unpacking.py \
	tests/studies/logs/reading

test-floors: .venv/installed-test
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(FLOORS)
	$(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' \
		| sed 's/>=/==/' > $(FLOORS)/floors.txt
	$(BIN)/uv pip install --quiet --python $(FLOORS) --constraint $(FLOORS)/floors.txt \
		--editable . hypothesis networkx pytest trustme xlsxwriter
	$(FLOORS)/bin/pytest --quiet --disable-warnings $(FLOOR_TESTS)

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins the versions that are now in .venv.
constraints: .venv/installed-test
	$(BIN)/pip list --format=freeze --exclude peerscope --exclude pip | sed 's/+.*//' > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Peerscope needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	@echo 'Installing into .venv, which takes a few minutes the first time.'
	@$(BIN)/pip install --quiet --constraint constraints.txt --editable ".$(if $(extras_$*),[$(extras_$*)])"
	@touch $@
