# Measures how many small errors the tests notice. The top-level Makefile includes this.
SEED ?= 0
COUNT ?= 200

.PHONY: mutate

mutate: $(VENV)/has-test build
	$(INSTALL) 'cosmic-ray>=8.7'
	$(BIN)/python tests/mutation/mutate.py --seed $(SEED) --count $(COUNT)
