# Every target sets up what it needs in .venv. Pass options in ARGS: make train-mt ARGS="--seed 2"
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
DEMOS := train-mt train-lm train-crf

.PHONY: $(DEMOS) test lint bench clean

$(DEMOS): train-%: $(VENV)/has-package
	@$(BIN)/chainer-nlp demo $* $(ARGS)

test: $(VENV)/has-test lint
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# These two variables would hold OpenBLAS to another processor's kernels.
bench: $(VENV)/has-bench
	@unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE; $(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf $(VENV) .mypy_cache .pytest_cache .ruff_cache .hypothesis

$(VENV)/has-package $(VENV)/has-test $(VENV)/has-bench: $(VENV)/has-%: pyproject.toml hatch_build.py
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or sys.exit('chainer_nlp needs Python 3.11 or later, \
	but $(PYTHON) is %d.%d. Name a newer one: make PYTHON=python3.12' % sys.version_info[:2])"
	@echo "Installing into $(VENV); this takes a minute or two, once." >&2
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/python -m pip install --quiet --editable ".$(if $(filter-out package,$*),[$*])" >&2
	@touch $@ $(VENV)/has-package
