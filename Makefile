PYTHON ?= python3
BIN := .venv/bin
# $(1) is an environment's Python. CI names uv, which is many times as quick.
INSTALL_INTO ?= $(BIN)/pip --quiet --disable-pip-version-check --python $(1) install
INSTALL := $(call INSTALL_INTO,$(BIN)/python)
SOURCE := contracts receipts adapters client conformance daemon ui demo

.PHONY: demo test test-slow lint bench bench-gate faults emulators install dev

demo: install
	$(BIN)/foreshow demo

emulators: .venv/awscli/installed .venv/ministack/installed .venv/myworld/installed .venv/localstripe/installed

# The tests start hundreds of processes, and each would else compile the source anew.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --quiet --numprocesses 3 --dist worksteal

ON_NODE := .venv/mcp-servers/installed .venv/openid/installed .venv/graph-types/installed

test: dev .venv/awscli/installed $(if $(shell command -v npm),$(ON_NODE))
	$(PYTEST) -m 'not slow'

test-slow: dev emulators
	$(PYTEST) -m slow

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: dev
	$(BIN)/python -m benchmarks

faults: dev
	$(BIN)/python -m tests.faults

bench-gate: dev
	@$(BIN)/python -m benchmarks.gate

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Foreshow needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip --quiet --disable-pip-version-check install --constraint constraints.txt --upgrade pip

# The folders install as one namespace through a tree of links, which mypy can follow.
# It is made again when the list of files changes.
install: $(BIN)/pip
	@{ cat pyproject.toml constraints.txt; find $(SOURCE) -type f -not -name '*.pyc' | sort; } > .venv/wanted
	@test -d build && cmp -s .venv/wanted .venv/installed || { \
		echo "Installing into .venv"; \
		$(INSTALL) --constraint constraints.txt --editable '.[all]' --config-settings editable_mode=strict \
			> .venv/install.log 2>&1 && cp .venv/wanted .venv/installed || { cat .venv/install.log; exit 1; }; }

dev: install .venv/dev .venv/plugins

.venv/dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --constraint constraints.txt --group dev
	@touch $@

.venv/plugins: $(wildcard plugins/*/pyproject.toml) | $(BIN)/pip
	$(INSTALL) --no-deps $(foreach each,$^,--editable $(dir $(each)))
	@touch $@

# Other people's emulators of AWS, Google and Stripe, and the AWS CLI, for the tests.
# Each pins its own libraries, in its own environment.
.venv/%/installed: tests/support/%.txt | $(BIN)/pip
	$(PYTHON) -m venv --without-pip .venv/$*
	$(call INSTALL_INTO,.venv/$*/bin/python) --requirement $<
	@touch $@

# From npm: the reference MCP servers, the OpenID provider and the types of Graph. Without npm, their tests are skipped.
.venv/mcp-servers/installed: $(wildcard tests/support/mcp_servers/package*.json)
.venv/openid/installed: $(wildcard tests/support/openid/package*.json)
.venv/graph-types/installed: $(wildcard tests/support/graph_types/package*.json)
$(ON_NODE): | $(BIN)/pip
	mkdir -p $(@D) && cp $^ $(@D)
	cd $(@D) && npm ci --silent --ignore-scripts --no-audit --no-fund --no-update-notifier
	@touch $@
