# Everything is installed into .venv; nothing needs root.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := pyproject.toml CMakeLists.txt \
	$(shell find cmake cpp python -type f -not -name '*.pyc')

.PHONY: install demo test lint bench clean

install: .venv/installed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: $(SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet '.[test]' $(PIP_FLAGS)
	touch $@

demo: install
	mkdir -p build/demo
	$(BIN)/dbn pretrain data/train.npz --layers 784,256,256 -o build/demo/model.npz
	$(BIN)/dbn finetune build/demo/model.npz data/train.npz -o build/demo/classifier.npz
	$(BIN)/dbn evaluate build/demo/classifier.npz data/test.npz

test: install
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(BIN)/pip install --quiet --upgrade 'pip>=25.1'
	$(BIN)/pip install --quiet --group lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	find cpp -name '*.h' -o -name '*.cpp' | xargs $(BIN)/clang-format --dry-run --Werror

bench: install
	@test -n "$(DATA)" || { echo "Usage: make bench DATA=FOLDER (see benchmarks/README.md)"; exit 2; }
	$(BIN)/pip install --quiet -r benchmarks/requirements.txt
	$(BIN)/python benchmarks/speed.py "$(DATA)"

clean:
	rm -rf .venv build
