PYTHON ?= python3
BIN := .venv/bin

.PHONY: picture builtin install test quick lint demo reference

install: .venv/.installed

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@

test: install
	$(BIN)/pytest

quick: install
	$(BIN)/pytest -m "not trains"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

demo: install
	$(BIN)/orgatk simulate -o demo/data
	$(BIN)/orgatk run demo/data/labeled.json --unlabeled demo/data/unlabeled.json \
		--test demo/data/test.json --minutes 4 -o demo/run

reference: install
	$(BIN)/python -m scripts.reference

builtin: install
	$(BIN)/python -m scripts.train_builtin

picture: install
	$(BIN)/python -m scripts.picture docs/outlines.jpg
	$(BIN)/python -m scripts.report_picture docs/report.jpg
	$(BIN)/python -m scripts.experiment_picture docs/experiments.svg
