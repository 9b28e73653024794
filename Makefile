# Everything is installed into a virtual environment; nothing needs root.
PYTHON ?= python3
VENV ?= .venv
# What `make test` installs: this folder, or a wheel.
PACKAGE ?= .
BIN := $(VENV)/bin
SOURCES := pyproject.toml CMakeLists.txt \
	$(shell find cmake cpp python -type f -not -name '*.pyc')

.PHONY: install demo test lint dist bench clean

install: $(VENV)/installed

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: $(SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet '$(PACKAGE)[test]'
	touch $@

demo: install
	mkdir -p build/demo
	$(BIN)/dbn pretrain data/train.npz --layers 784,256,256 -o build/demo/model.npz
	$(BIN)/dbn finetune build/demo/model.npz data/train.npz -o build/demo/classifier.npz
	$(BIN)/dbn evaluate build/demo/classifier.npz data/test.npz
	$(BIN)/dbn inspect build/demo/classifier.npz --data data/test.npz --html build/demo/report.html

test: install
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(BIN)/pip install --quiet --upgrade 'pip>=25.1'
	$(BIN)/pip install --quiet --group lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	find cpp -name '*.h' -o -name '*.cpp' | xargs $(BIN)/clang-format --dry-run --Werror

# The source distribution, and from it a wheel that brings its own OpenBLAS.
dist: | $(BIN)/python
	$(BIN)/pip install --quiet build
	$(BIN)/python -m build -Ccmake.define.DBN_BUNDLE_BLAS=ON $(BUILD_FLAGS)

bench: install
	@test -n "$(DATA)" || { echo "Usage: make bench DATA=FOLDER (see benchmarks/README.md)"; exit 2; }
	$(BIN)/pip install --quiet -r benchmarks/requirements.txt
	$(BIN)/python benchmarks/speed.py "$(DATA)"

clean:
	rm -rf $(VENV) build dist
