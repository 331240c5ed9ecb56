# Each target sets up what it needs in .venv. Another Python: make test PYTHON=python3.13 VENV=.venv-3.13
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -q -n 3 --dist worksteal

# Tests and benchmarks start many processes, which would otherwise each compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint test-system test-agents soak bench screenshots docs

run: $(VENV)/.run
	@$(BIN)/coalition $(ARGS)

test: lint
	$(PYTEST) -m "not system" --ignore tests/system --ignore tests/coding_agents

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

test-system: $(VENV)/.dev-system .agents/.frameworks
	$(PYTEST) -m system

# The real coding agents, from their makers' packages, in a sandbox with no network.
test-agents: export PATH := $(CURDIR)/.agents/node/bin:$(PATH)
test-agents: $(VENV)/.dev .agents/.installed .agents/.vibe
	@$(BIN)/python -m compileall -q coalition_tui tests
	$(BIN)/python -m tests.support.seal $(CURDIR)/$(PYTEST) -p no:cacheprovider tests/coding_agents $(ARGS)

soak: $(VENV)/.dev-system
	SOAK=1 $(BIN)/pytest -q tests/faults
	SOAK=1 $(PYTEST) tests/tui/test_monkey.py

bench: export PATH := $(CURDIR)/.agents/node/bin:$(PATH)
bench: $(VENV)/.dev-system .agents/.installed .agents/hcom/bin/hcom
	@$(BIN)/python -m compileall -q coalition_tui tests benchmarks
	$(BIN)/python -m benchmarks $(ARGS)

screenshots: $(VENV)/.dev-system
	$(BIN)/python -m screenshots.draw

docs: $(VENV)/.dev
	$(BIN)/python -m docs.generate

# The peer of the benchmarks. It too runs only in the sandbox.
.agents/hcom/bin/hcom: | $(BIN)/pip
	$(BIN)/pip install -q --no-deps --target .agents/hcom hcom==0.7.31

# An agent developer's environment: another Python, the frameworks, and no Coalition.
.agents/.frameworks: tests/system/frameworks.txt
	PATH="$(CURDIR)/.agents/python/bin:$$PATH" python3.12 -m venv .agents/frameworks
	.agents/frameworks/bin/pip install -q --disable-pip-version-check -r $<
	@touch $@

# Mistral Vibe needs a newer Python than Coalition does.
.agents/.vibe: tests/coding_agents/requirements.txt
	@if PATH="$(CURDIR)/.agents/python/bin:$$PATH" python3.12 -m venv .agents/vibe 2>/dev/null; then \
		.agents/vibe/bin/pip install -q --disable-pip-version-check -r $< && touch $@; \
	else echo "Mistral Vibe needs python3.12, on the PATH or in .agents/python"; fi

.agents/.installed: tests/coding_agents/package.json
	@mkdir -p .agents && cp $< .agents/
	@if node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null; then \
		echo "Installing the coding agents in .agents"; \
		npm install --prefix .agents --no-package-lock --ignore-scripts --no-audit --no-fund && touch $@; \
	else echo "The coding agents need Node 22 or newer, on the PATH or in .agents/node"; fi

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("Coalition needs Python 3.11 or newer. Name one: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	@echo "Making a Python environment in $(VENV)..."
	@$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/pip
	@echo "Installing Coalition and its libraries. This happens once, and can take a minute or two..."
	@$(BIN)/pip install --disable-pip-version-check -e '.[models]' > $(VENV)/install.log 2>&1 & \
		while kill -0 $$! 2>/dev/null; do printf .; sleep 1; done; echo; \
		wait $$! || { tail -n 20 $(VENV)/install.log; exit 1; }
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[dev]'
	@touch $@ $(VENV)/.run

$(VENV)/.dev-system: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[dev-system]'
	@touch $@ $(VENV)/.dev $(VENV)/.run
