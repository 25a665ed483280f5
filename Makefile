PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: run test setup ui paper bench params examples lint lock

run: $(READY) .git  ## The pipeline
	$(BIN)/dvc repro

test: $(READY)
	$(BIN)/pytest -n logical --maxprocesses 4

setup: $(READY) .git

ui: $(READY)  ## The MLflow UI, on loopback
	$(BIN)/stepout ui $(if $(PORT),--port $(PORT))

# make paper [YELP=DIR] [HEPTH=FILE] [VECTORS=DIR]. make passes these on in the environment.
paper: $(READY) .git  ## Every table and figure of the paper
	$(BIN)/dvc repro paper/dvc.yaml

# make bench [YELP=DIR] [PARTS="peers cores reading defaults interfaces serving scaling dump"]
bench: $(READY)  ## Time and memory of every feature
	$(BIN)/python benchmarks/bench.py $(PARTS)

params: $(READY)  ## Write params.yaml from conf/, and the DVC files from the steps
	sh pipeline/run.sh params_file

examples: $(READY)  ## Run the manual's examples, and write their output into its pages
	$(BIN)/python tests/manual.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: $(READY)  ## Pin what .venv holds. Without "+cpu", torch's pin serves every platform.
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dvc,dask,dev]'
	touch $@

# DVC needs a repository, and an unpacked archive has none.
.git:
	git init --quiet
