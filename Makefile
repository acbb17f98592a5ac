VERSION := $(shell cat .python-version)
PYTHON ?= $(shell python$(VERSION) -c 'import sys; print(sys.executable)' 2>/dev/null || uv python find $(VERSION) 2>/dev/null)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs install

demo: install
	$(BIN)/stormscale demo demo

# Each of the two workers gets one thread, or their idle threads spin and the suite takes 60% longer.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/zensical build --clean --strict

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt .python-version
	@test -n "$(PYTHON)" || { echo "Python $(VERSION) is needed, and was not found. Get it with \`uv python install $(VERSION)\`" \
		"(https://docs.astral.sh/uv/) or from python.org, or name it: make PYTHON=/path/to/python$(VERSION)" >&2; exit 1; }
	@test -e $(BIN)/python$(VERSION) || "$(PYTHON)" -m venv --clear $(VENV)
	$(BIN)/pip install --quiet --upgrade uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable ".[test,lint,docs]"
	$(BIN)/python -m compileall -q stormscale
	touch $@
