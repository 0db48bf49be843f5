# SPDX-License-Identifier: GPL-2.0
# The tests, the benchmark and the fuzzer. Included by ../Makefile.

TESTS := $(OUT)/tests
PERF_UTIL := $(KDIR)/tools/perf/util
PYTHON := python3 -B
FUZZ_SECONDS ?= 600

$(eval $(call stamp,$(TESTS)/kdir,$$(KDIR)))

HARNESS_OBJECTS := $(OUT)/obj/tests/language_test.o $(OUT)/obj/tests/agreement_test.o
$(HARNESS_OBJECTS): LOCAL_FLAGS := -isystem $(KDIR)/tools/testing/selftests -Wno-sign-compare
$(HARNESS_OBJECTS): $(TESTS)/kdir

$(addprefix $(TESTS)/,language_test agreement_test evaluate): \
		$(TESTS)/%: $(OUT)/obj/tests/%.o $(LIB_OBJECTS) | $(TESTS)/kdir
	$(Q)$(CC) $^ $(LIBS) -o $@

$(TESTS)/parse_only: $(OUT)/obj/tests/parse_only.o | $(TESTS)/kdir
	$(Q)$(CC) $^ $(LIBS) -o $@

# perf's own parser, as the oracle. Its expr.h and expr_parse() are not ours.
ORACLE_FLAGS := -Itests/stubs -I$(TESTS) -iquote $(PERF_UTIL) -Dexpr_parse=perf_expr_parse

$(TESTS)/expr-bison.c: $(PERF_UTIL)/expr.y $(TESTS)/kdir
	$(Q)bison -d -Wnone -p expr_ -o $@ $<

$(TESTS)/expr-flex.c: $(PERF_UTIL)/expr.l $(TESTS)/expr-bison.c
	$(Q)flex --header-file=$(@:.c=.h) -o $@ $<

$(TESTS)/expr-%.o: $(TESTS)/expr-%.c $(OUT)/settings
	$(Q)$(CC) $(FLAGS) $(ORACLE_FLAGS) -w -c $< -o $@

$(OUT)/obj/tests/oracle.o: LOCAL_FLAGS := $(ORACLE_FLAGS)
$(OUT)/obj/tests/oracle.o: $(TESTS)/expr-flex.c
$(TESTS)/agreement_test: $(OUT)/obj/tests/oracle.o $(TESTS)/expr-bison.o $(TESTS)/expr-flex.o

check: $(PROGRAM) $(addprefix $(TESTS)/,language_test agreement_test evaluate)
	$(Q)OUTPUT=$(OUT) KDIR=$(KDIR) $(PYTHON) tests/run.py

bench: $(PROGRAM) $(TESTS)/parse_only
	$(Q)OUTPUT=$(OUT) KDIR=$(KDIR) $(PYTHON) tests/bench.py

# A short search gives the fuzzer more runs, and lets it meet that limit too.
$(TESTS)/fuzz: tests/fuzz.c $(LIB_SOURCES) $(wildcard *.h) | $(TESTS)/kdir
	$(Q)clang $(FLAGS) -O1 -DPOOL_EXACT -DMAX_SEARCH_WORK=50000 \
		-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-fno-sanitize-coverage=trace-cmp $(filter %.c,$^) -ljson-c -lm -o $@

fuzz: $(TESTS)/fuzz
	$(Q)mkdir -p $(TESTS)/corpus
	$(Q)$< -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -timeout=20 -close_fd_mask=3 \
		-artifact_prefix=$(TESTS)/ $(TESTS)/corpus tests/seeds

.PHONY: check bench fuzz
