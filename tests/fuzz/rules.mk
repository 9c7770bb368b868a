# Builds and runs the C harnesses. The top-level Makefile includes this.
FUZZ_SECONDS ?= 10
HARNESSES ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
ARM_CC ?= aarch64-linux-gnu-gcc
ARMHF_CC ?= arm-linux-gnueabihf-gcc
HARNESS_INPUTS := $(C_INPUTS) $(wildcard tests/fuzz/*.h) tests/fuzz/replay.c tests/fuzz/sanitized.c
# Python's -fwrapv is left out, because it would hide signed overflow from UBSan.
C_FLAGS := @csrc/flags.txt -Icsrc
SANITIZERS := -fsanitize=fuzzer,address,undefined,float-cast-overflow -fno-sanitize-recover=all
PATHS := native portable arm arm-portable armhf

.PHONY: fuzz replay check-vectors fuzz-coverage
.SECONDARY:

fuzz: $(HARNESSES:%=fuzz-%)
replay: $(HARNESSES:%=replay-%)

build/fuzz/%: tests/fuzz/fuzz_%.c $(HARNESS_INPUTS)
	@mkdir -p $(@D) build/corpus/$*
	clang $(C_FLAGS) -O1 -g $(SANITIZERS) $< tests/fuzz/sanitized.c $(C_SOURCES) -lm -o $@

fuzz-%: build/fuzz/%
	@$< build/corpus/$* -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -timeout=10 \
		-artifact_prefix=$<- $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) \
		2>$<.log || { tail -n 40 $<.log; exit 1; }
	@echo "$*: $$(tail -n 1 $<.log)"

COMPILE_native := $(CC)
COMPILE_portable := $(CC) -DBBC_PORTABLE
COMPILE_arm := $(ARM_CC) -static
COMPILE_arm-portable := $(ARM_CC) -static -DBBC_PORTABLE
COMPILE_armhf := $(ARMHF_CC) -static
RUN_armhf := qemu-arm
RUN_arm := qemu-aarch64
RUN_arm-portable := qemu-aarch64

build/replay/%/core.o: $(C_INPUTS)
	@mkdir -p $(@D)
	$(COMPILE_$*) $(C_FLAGS) -r -nostdlib $(C_SOURCES) -o $@

# Every path must give the same digest for the corpus that fuzzing has left.
replay-%: $(PATHS:%=build/replay/%/core.o)
	@set -e; $(foreach path,$(PATHS), \
		$(COMPILE_$(path)) $(C_FLAGS) -O1 tests/fuzz/fuzz_$*.c tests/fuzz/replay.c \
			build/replay/$(path)/core.o -lm -o build/replay/$(path)/$*; \
		$(RUN_$(path)) build/replay/$(path)/$* $$(find build/corpus/$* -type f 2>/dev/null | sort) \
			>build/replay/$(path)/$*.digest; \
		diff build/replay/native/$*.digest build/replay/$(path)/$*.digest;)
	@echo "$*: $$(cat build/replay/native/$*.digest) on $(PATHS)"

check-vectors: build/replay/native/core.o build/replay/arm/core.o
	$(PYTHON) tests/fuzz/check_vectors.py $^

build/coverage/%.profraw: tests/fuzz/fuzz_%.c $(HARNESS_INPUTS) fuzz-%
	@mkdir -p $(@D)
	clang $(C_FLAGS) -O0 -fprofile-instr-generate -fcoverage-mapping -fsanitize=fuzzer \
		$< tests/fuzz/sanitized.c $(C_SOURCES) -lm -o $(@D)/$*
	LLVM_PROFILE_FILE=$@ $(@D)/$* -runs=0 build/corpus/$* 2>/dev/null

fuzz-coverage: $(HARNESSES:%=build/coverage/%.profraw)
	llvm-profdata merge $^ -o build/coverage/all.profdata
	llvm-cov report build/coverage/$(firstword $(HARNESSES)) \
		-instr-profile=build/coverage/all.profdata csrc
