PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
SAMPLE := datasets/reviews

.PHONY: install demo test lint

install: $(INSTALLED)

$(INSTALLED): requirements.txt setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	touch $@

demo: $(INSTALLED)
	mkdir -p scratch
	$(BIN)/tfmodels train $(SAMPLE)/train.csv --text review --label sentiment --domain category --out scratch/demo.keras
	$(BIN)/tfmodels evaluate scratch/demo.keras $(SAMPLE)/test.csv
	$(BIN)/tfmodels predict scratch/demo.keras $(SAMPLE)/test.csv --out scratch/demo.csv
	head -n 6 scratch/demo.csv

# The hub's HTTP client overflows on a timeout of over 24 days, which some environments set.
test: export HF_HUB_ETAG_TIMEOUT = 3600
# One thread for each worker: threads that spin while they wait would starve the other.
test: $(INSTALLED)
	OMP_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1 TF_NUM_INTEROP_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy tfmodels
