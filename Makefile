# Each target sets up what it needs. All that must be there is Python 3.11 or later.

VENV ?= .venv
BIN := $(VENV)/bin
LIVE ?= .cache/live
KERNEL := $(wildcard streams/spiralwatch/kernel/*.[ch])
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11 python; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check

# The tests start hundreds of processes, and with this set each would compile the package afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help install demo test soak fuzz live lint bench check-install kafka schemas docs weights constraints

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

install: $(VENV)/.installed ## Install the spiralwatch command into .venv/bin

demo: $(VENV)/.installed ## Watch a simulated fleet of agents; needs no broker
	@SPIRALWATCH_BROKER= $(BIN)/spiralwatch demo

# Three processes even on two cores, since many tests wait on a broker.
test: lint ## Run every check and test; pass options to pytest in PYTEST_ARGS
	$(BIN)/python -m pytest --numprocesses=3 --dist=loadfile --no-loadscope-reorder $(PYTEST_ARGS)

check-install: $(VENV)/.installed-dev ## Build the wheel, install it in a clean environment and use it
	$(BIN)/python -m pytest -m install tests/test_install.py

soak: $(VENV)/.installed-dev ## Kill, freeze and cut off workers and brokers for some minutes, and count the damage
	$(BIN)/python -m pytest -m soak --verbose tests/faults

fuzz: $(VENV)/.installed-dev ## Hold the kernel to its twins under AddressSanitizer; Linux only; options in FUZZ_ARGS
	$(BIN)/python -m pytest -m soak tests/kernel
	$(BIN)/python -m tests.kernel.fuzz $(FUZZ_ARGS)

live: $(VENV)/.installed-dev $(LIVE)/.installed ## Run real agents on a scripted model, cut off from the network; Linux only
	SPIRALWATCH_TEST_PROGRAMS=$(abspath $(LIVE)) $(BIN)/python -m tests.live $(PYTEST_ARGS)

lint: $(VENV)/.installed-dev ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka: $(VENV)/.installed ## Run a local Apache Kafka broker; needs Java 17 and Maven
	@$(BIN)/python -m tests.support.kafka

# An environment of its own, since the peers pin other versions. All contenders share it.
bench: ## Measure speed beside the peers; pass options in BENCH_ARGS
	$(call create_venv,.cache/bench)
	.cache/bench/bin/python $(PIP_INSTALL) --editable . --requirement tests/benchmarks/requirements.txt
	.cache/bench/bin/python -m tests.benchmarks $(BENCH_ARGS)

schemas: $(VENV)/.installed-dev ## Generate schemas/ from the models
	$(BIN)/python -m tools.generate_schemas

docs: $(VENV)/.installed ## Fill the manual's reference tables from the code
	$(BIN)/python -m tools.generate_docs

weights: $(VENV)/.installed-dev ## Fit the shipped weights to the events in RUNS and the labels in LABELS
	$(BIN)/python -m tools.fit_weights --labels $(LABELS) $(RUNS)

constraints: ## Pin the newest dependencies in constraints.txt; run it on the oldest Python supported
	rm -rf .cache/pins
	$(call create_venv,.cache/pins)
	.cache/pins/bin/python $(PIP_INSTALL) --editable '.[dev]'
	.cache/pins/bin/python -m pip freeze --exclude-editable > .cache/pins/frozen.txt
	{ echo '# Written by `make constraints`.'; cat .cache/pins/frozen.txt; } > constraints.txt
	rm -rf .cache/pins

define create_venv
@test -n "$(PYTHON)" || { echo "Python 3.11 or later is needed. Install it, or name it: make PYTHON=/path/to/python" >&2; exit 1; }
@$(PYTHON) -m venv $(1) || { echo "Could not create $(1). On Debian or Ubuntu: apt install python3-venv" >&2; exit 1; }
endef

# pip comes last into a new environment, so a half-made one is made again.
$(BIN)/pip:
	$(call create_venv,$(VENV))

$(VENV)/.installed: pyproject.toml constraints.txt $(KERNEL) | $(BIN)/pip
	@echo "Installing spiralwatch into $(VENV), which takes about a minute ..."
	@$(BIN)/python $(PIP_INSTALL) --constraint constraints.txt --editable .
	@touch $@

# Most of the tools' modules are never imported, and compiling them would double the wait.
$(VENV)/.installed-dev: pyproject.toml constraints.txt $(KERNEL) | $(BIN)/pip
	@echo "Installing spiralwatch and its development tools into $(VENV) ..."
	@$(BIN)/python $(PIP_INSTALL) --no-compile --constraint constraints.txt --editable '.[dev]'
	@touch $@ $(VENV)/.installed

# The coding agents need Node.js 22, which comes from conda-forge if the one on the PATH is older.
$(LIVE)/.installed: pyproject.toml $(KERNEL) tests/live/package.json tests/live/requirements.txt
	@mkdir -p $(LIVE)/npm $(LIVE)/node/bin
	@test -x $(LIVE)/node/bin/node || if node -e 'process.exit(+(parseInt(process.versions.node) < 22))'; \
		then ln -s "$$(command -v node)" $(LIVE)/node/bin; \
		else rm -r $(LIVE)/node && micromamba create -y -q -p $(abspath $(LIVE))/node -c conda-forge nodejs=22; fi
	cp tests/live/package.json $(LIVE)/npm
	PATH="$(abspath $(LIVE))/node/bin:$$PATH" npm install --prefix $(LIVE)/npm --no-audit --no-fund
	$(call create_venv,$(LIVE)/python)
	$(LIVE)/python/bin/python $(PIP_INSTALL) --editable . --requirement tests/live/requirements.txt
	@touch $@
