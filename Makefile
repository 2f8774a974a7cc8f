PYTHON ?= python3
# `make test VENV=.venv-alpha DATASETTE='datasette>=1.0a0'` tests against the newest 1.0 alpha.
VENV ?= .venv
DATASETTE ?= datasette
BIN = $(VENV)/bin
INSTALL = $(BIN)/pip install --quiet --upgrade --upgrade-strategy eager "$(DATASETTE)"
# connectorx, a peer in the benchmark, has no build for Python 3.15.
CONNECTORX_PYTHON ?= python3.14

.PHONY: demo test lint benchmark translations screenshot browser

demo: $(VENV)/.installed
	mkdir -p .demo
	cp demo.db .demo/demo.db
	@echo "To save scores, sign in by opening the link with a token below."
	$(BIN)/datasette .demo/demo.db --metadata demo.json --root

test: $(VENV)/.installed-test browser
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.installed-benchmark .venv-connectorx/.installed
	$(BIN)/python -m benchmarks

translations: $(VENV)/.installed-test
	$(BIN)/python scripts/translations.py

screenshot: $(VENV)/.installed-test browser
	$(BIN)/python scripts/screenshot.py

browser: $(VENV)/.installed-test
	scripts/install-browser $(BIN)

.venv-connectorx/.installed:
	$(CONNECTORX_PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --upgrade connectorx pandas pyarrow scikit-learn
	touch $@

$(VENV)/.installed: pyproject.toml setup.py
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	touch $@

.PRECIOUS: $(VENV)/.installed-%
$(VENV)/.installed-%: $(VENV)/.installed
	$(INSTALL) --editable ".[$*]"
	touch $@
