# `make` alone lists the targets.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALLED := .venv/installed
# Settings for demo and study, such as ARGS='data.root=my_data task=onset'.
ARGS ?=

.DEFAULT_GOAL := help
.PHONY: help install demo study dashboard test format bench clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

install: $(INSTALLED) ## Set up .venv with the package and its development tools

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@

demo: $(INSTALLED) ## Train the Siamese CNN on generated video, acceleration and heart rate
	$(BIN)/python -m anticipation.train +experiment=siamese_cnn $(ARGS)

study: $(INSTALLED) ## Run Rotondo's whole study and write its tables; ARGS='data.root=PATH' picks the data
	$(BIN)/python -m anticipation.study $(ARGS)

dashboard: $(INSTALLED) ## Publish the W&B dashboard; ARGS='entity=TEAM project=NAME' picks the place
	$(BIN)/python -m anticipation.dashboard $(ARGS)

test: $(INSTALLED) ## Run ruff, mypy, the import rules and the tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

format: $(INSTALLED) ## Format the code and apply ruff's safe fixes
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

bench: $(INSTALLED) ## Time each feature beside a peer; ANTICIPATION_DATA names the folder of real data
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks $(ARGS)

clean: ## Remove .venv and the tools' caches, but no run
	rm -rf .venv .mypy_cache .ruff_cache .pytest_cache .import_linter_cache .hypothesis
