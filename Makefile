PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint grammar docs

demo: $(INSTALLED)
	$(BIN)/mirls explain examples/steer.mir

# Tests start mirls often, and it would compile its source each time under PYTHONDONTWRITEBYTECODE.
test: $(INSTALLED)
	$(BIN)/python -m compileall -q ir passes server
	$(BIN)/pytest -n auto

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs the tree-sitter CLI.
grammar:
	cd ir/syntax/grammar && tree-sitter generate --js-runtime native
	cd ir/llvm/grammar && tree-sitter generate --js-runtime native

docs: $(INSTALLED)
	$(BIN)/python -m mirls.server.explain.wording.manual > docs/reasons.md

$(INSTALLED): pyproject.toml $(wildcard ir/*/grammar/binding.c ir/*/grammar/src/parser.c)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

.PHONY: record agreement proof remarks select-proof jumps validation mutants ir-errors bench fuzz

# These need LLVM 22; docs/agreement.md lists the packages.
record: $(INSTALLED)
	$(BIN)/python -m tests.measure.record

agreement: $(INSTALLED)
	$(BIN)/python -m tests.measure.agreement $(ARGS)

proof: $(INSTALLED)
	$(BIN)/python -m tests.measure.proof $(ARGS)

remarks: $(INSTALLED)
	$(BIN)/python -m tests.measure.remarks $(ARGS)

select-proof: $(INSTALLED)
	$(BIN)/python -m tests.measure.select_proof $(ARGS)

jumps: $(INSTALLED)
	$(BIN)/python -m tests.measure.jumps $(ARGS)

validation: $(INSTALLED)
	$(BIN)/python -m tests.measure.validation $(ARGS)

mutants: $(INSTALLED)
	$(BIN)/python -m tests.execution.mutants $(ARGS)

ir-errors: $(INSTALLED)
	$(BIN)/python -m tests.measure.ir_errors $(ARGS)

bench: $(INSTALLED)
	$(BIN)/python -m tests.measure.bench $(ARGS)

fuzz: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check atheris
	$(BIN)/python -m tests.measure.fuzz $(ARGS)

.PHONY: archives vsix dist

DIST ?= dist
# Python's own link command leaves this machine's folders in the wheel, as a run path and in debug information.
LINK := $(if $(filter Linux,$(shell uname)),LDSHARED='$(CC) -shared -s')

# The sdist, and the wheel that is built from it.
archives: $(INSTALLED)
	rm -f '$(DIST)'/mirls-*
	$(LINK) $(BIN)/python -m build --quiet --no-isolation --outdir '$(DIST)'

# Writes editors/vscode/mirls.vsix, which carries both. Needs Node 20 or later.
vsix: archives
	export MIRLS_ARCHIVES="$$(cd '$(DIST)' && pwd)" && cd editors/vscode && npm ci && npm run package

dist: vsix
	cp editors/vscode/mirls.vsix '$(DIST)'/mirls-$$($(BIN)/mirls --version | cut -d ' ' -f 2).vsix
