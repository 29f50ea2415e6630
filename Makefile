PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# pip compiles what it installs, but not an editable project, which would start slowly where Python may write no cache.
COMPILE := $(BIN)/python -m compileall -q bot agent trading brokers market storage core
# Where Python may write no cache, each worker and each program that a test starts would compile the source anew.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -n auto --dist worksteal

.PHONY: demo setup doctor run test test-long simulate soak bench check wheel-check install-check docs picture catalogue calendar embedding-model speech-model

demo: $(VENV)/.installed
	@$(BIN)/pocketdesk demo --tour

setup doctor run: $(VENV)/.installed
	@$(BIN)/pocketdesk $@

test: embedding-model speech-model
	$(PYTEST) -m "not long"

test-long: embedding-model speech-model
	$(PYTEST) -m long

# The suite cannot download it. If this fails it says so and goes on, and the tests of meaning skip.
embedding-model: $(VENV)/.installed-dev
	@$(BIN)/python -m tests.embedding_model

# The same for Whisper, and the tests of local transcription.
speech-model: $(VENV)/.installed-dev
	@$(BIN)/python -m tests.speech_model

simulate: $(VENV)/.installed-dev
	$(BIN)/python -m tests.simulation 2500

soak: $(VENV)/.installed-dev
	$(BIN)/python -m tests.soak

BENCHMARKS ?= launch chart approving answers load history watching research hybrid backtest
bench: $(VENV)/.installed-dev $(VENV)/peers/.installed $(VENV)/freqtrade/.installed
	@$(COMPILE)
	@missed=0; for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python -m benchmarks.$$name || missed=1; done; exit $$missed

check: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# These make environments of their own. The first needs python3.11 on the PATH, and the second python3.13 too.
wheel-check:
	$(PYTHON) -m tests.installing wheel

install-check:
	$(PYTHON) -m tests.installing

docs: $(VENV)/.installed-dev
	$(BIN)/python -m tests.reference > docs/reference.md

picture: $(VENV)/.installed-dev
	$(BIN)/python -m tests.picture docs/picture.png

catalogue: $(VENV)/.installed-dev
	$(BIN)/python -m tests.catalogue

calendar: $(VENV)/.installed-dev
	$(BIN)/python -m tests.us_sessions > market/us_sessions.json

# Set-up talks on standard error, so that `make demo` can be piped.
$(BIN)/python:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit("Pocketdesk needs Python 3.11 to 3.13. Try: make PYTHON=python3.13")'
	@$(PYTHON) -m venv $(VENV) >&2 || { rm -rf $(BIN); exit 1; }

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Pocketdesk into $(VENV); this takes a minute." >&2
	@$(PIP) -e . >&2
	@$(COMPILE)
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Pocketdesk and its test tools into $(VENV); this takes a minute." >&2
	@$(PIP) -e '.[dev]' >&2
	@$(COMPILE)
	@touch $@ $(VENV)/.installed

# What the desk is timed against. They are large, and only `make bench` needs them.
$(VENV)/peers/.installed: | $(BIN)/python
	@$(BIN)/python -m venv $(@D)
	@$(@D)/bin/python -m pip install --quiet -c constraints.txt backtrader backtesting==0.6.6 vectorbt==1.2.2 mplfinance six
	@touch $@

# Alone, since it would import some of the others' libraries if it found them.
$(VENV)/freqtrade/.installed: | $(BIN)/python
	@$(BIN)/python -m venv $(@D)
	@$(@D)/bin/python -m pip install --quiet freqtrade==2026.9
	@touch $@
