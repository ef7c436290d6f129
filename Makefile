PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest

.PHONY: demo quick test lowest lint

demo: .venv/.product
	$(BIN)/evalkit demo . $(ARGS)

quick: .venv/.tests
	$(BIN)/pytest -n auto -m "not slow" $(ARGS)

test: .venv/.tests
	$(BIN)/pytest -n auto $(ARGS)

# The quick tests, with each dependency at the lowest version that pyproject.toml allows.
lowest: .venv/.tests
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct --extra heic --extra postgres \
	  pyproject.toml --output-file $(LOWEST)/versions.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/versions.txt --editable '.[test]'
	$(LOWEST)/bin/pytest -n auto -m "not slow" --disable-warnings $(ARGS)

lint: .venv/.tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.tests: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	touch $@ .venv/.product
