PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# Two workers take a file of tests at a time. Each keeps torch to one thread, since a second would only wait for a core.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
# The tests start Python many times. Without cached bytecode, each start would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test quick lint gguf

run: .venv/.app
	$(BIN)/playground serve --open

test: gguf
	$(BIN)/python -m scripts.browser
	$(PYTEST) $(ARGS)

# Tiny models only, so it downloads none.
quick: .venv/.test
	HF_HUB_OFFLINE=1 $(PYTEST) --quiet -m "not slow" $(ARGS)

# llama.cpp is compiled as it is installed. Without a compiler the tests of GGUF files skip, which they never do in CI.
gguf: .venv/.test
	@if [ -n "$$CI" ] || command -v $${CXX:-c++} >/dev/null; then $(MAKE) --no-print-directory .venv/.gguf; \
	else echo "There is no C++ compiler to build llama.cpp, so the tests of GGUF files will skip."; fi

lint: .venv/.lint node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run lint

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.app: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv. The first time, this takes a few minutes."
	$(INSTALL) .
	@touch $@

.venv/.test: .venv/.app
	$(INSTALL) ".[test]"
	@touch $@

.venv/.gguf: .venv/.test
	@echo "Installing llama.cpp. The first time, it is compiled, which takes 5 to 15 minutes."
	CMAKE_ARGS="-DLLAVA_BUILD=OFF $$CMAKE_ARGS" $(INSTALL) ".[gguf]"
	@touch $@

.venv/.lint: .venv/.test
	$(INSTALL) ".[lint]"
	@touch $@

# Only the checks need Node (20 or newer).
node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund
