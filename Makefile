PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install -q
EXTRAS := images,opencv,download,onnx,tflite,video,evaluate
C_SOURCES := $(wildcard csrc/*.c)
C_INPUTS := $(filter-out %/__pycache__,$(wildcard csrc/*))
C_FILES := $(wildcard csrc/*.[ch] tests/fuzz/*.[ch])
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wvla -Werror

.PHONY: demo test build lint format docs check-package bench run-bench

demo: build
	$(BIN)/bbox-codec decode examples/street.bbox --size 1280x720 --labels examples/labels.txt

test: $(VENV)/has-test build
	$(BIN)/python -m pytest -q $(ARGS)

build: $(VENV)/built

lint: $(VENV)/has-test $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict -p bbox_codec
	$(BIN)/mypy --strict tests/check_types.py
	$(BIN)/lint-imports --no-cache
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	mkdir -p build
	for compiler in $(CC) clang $(ARM_CC) $(ARMHF_CC); do \
		$$compiler $(C_FLAGS) $(WARNINGS) -shared -fPIC $(C_SOURCES) -o build/warnings.so || exit; done

format: $(VENV)/has-lint
	$(BIN)/ruff check -q --fix-only .
	$(BIN)/ruff format -q .
	$(BIN)/clang-format -i $(C_FILES)

docs: $(VENV)/has-lint
	$(BIN)/mkdocs build --strict

check-package: $(VENV)/has-lint
	tests/check_package.sh $(BIN)/python

# The peers take gigabytes, so they get an environment of their own.
BENCH_VENV ?= .venv-bench
bench:
	$(MAKE) VENV=$(BENCH_VENV) run-bench

run-bench: $(VENV)/has-bench build
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# An editable install does not notice a C edit, so this reinstalls after one.
$(VENV)/built: $(C_INPUTS) setup.py pyproject.toml | $(BIN)/python
	$(INSTALL) -e .
	touch $@

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(INSTALL) 'pip>=25.1'
	$(INSTALL) -e '.[$(EXTRAS)]' --group $*
	touch $@

include tests/fuzz/rules.mk
include tests/mutation/rules.mk
