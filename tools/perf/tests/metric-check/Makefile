# SPDX-License-Identifier: GPL-2.0
# usage: make OUTPUT=DIR [KDIR=TREE] [all|install|check|bench|fuzz|clean]
# KDIR is only read, and only by the tests. Nothing is written outside OUTPUT.

ifeq ($(OUTPUT),)
$(error set OUTPUT to the directory to build in)
endif
OUT := $(abspath $(OUTPUT))
KDIR ?= $(abspath ../../../..)
Q := $(if $(filter 1,$(V)),,@)

ifeq ($(origin CC),default)
ifeq ($(LLVM),)
CC := $(CROSS_COMPILE)gcc
else
cpu_arm64 := aarch64
cpu_powerpc := powerpc64le
cpu_riscv := riscv64
cpu_s390 := s390x
cpu_x86 := x86_64
TRIPLE := $(or $(notdir $(CROSS_COMPILE:%-=%)),$(if $(ARCH),$(or $(cpu_$(ARCH)),$(ARCH))-linux-gnu))
CC := $(filter %/,$(LLVM))clang$(filter -%,$(LLVM)) $(addprefix --target=,$(TRIPLE))
endif
endif

# Fused multiply-add would round differently from perf.
FLAGS := -std=gnu11 -O2 -g -ffp-contract=off -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers \
	$(if $(filter 1,$(WERROR)),-Werror) $(CFLAGS) $(USERCFLAGS)
LIBS := $(if $(filter 1,$(STATIC)),-static) $(LDFLAGS) $(USERLDFLAGS) -ljson-c -lm

LIB_SOURCES := $(filter-out main.c,$(sort $(wildcard *.c)))
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(OUT)/obj/%.o)
PROGRAM := $(OUT)/metric-check

all: $(LIB_OBJECTS) $(if $(wildcard main.c),$(PROGRAM))

$(PROGRAM): $(OUT)/obj/main.o $(LIB_OBJECTS)
	$(Q)$(CC) $^ $(LIBS) -o $@

$(OUT)/obj/%.o: %.c $(OUT)/settings
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(FLAGS) $(LOCAL_FLAGS) -MMD -MP -c $< -o $@

# $(call stamp,FILE,TEXT): FILE becomes newer whenever TEXT changes.
define stamp
$(1): export TEXT := $(2)
$(1): FORCE
	$$(Q)mkdir -p $$(@D)
	$$(Q)echo "$$$$TEXT" | cmp -s - $$@ || echo "$$$$TEXT" > $$@
endef
$(eval $(call stamp,$(OUT)/settings,$$(CC) $$(FLAGS) $$(LIBS)))

export INSTALL_PATH
install: all
ifneq ($(wildcard main.c),)
	$(Q)install -D $(PROGRAM) "$${INSTALL_PATH:?set INSTALL_PATH}/bin/metric-check"
endif

has_json_c = $(shell echo 'int main(void) { return !json_c_version(); }' | \
	$(CC) $(FLAGS) -include json-c/json.h -x c - $(LIBS) -o /dev/null 2>/dev/null && echo y)

install-if-possible:
	+$(Q)$(if $(has_json_c),$(MAKE) -s install, \
		echo "Leaving out metric-check: $(CC) finds no json-c (libjson-c-dev)")

clean:
	$(Q)rm -rf $(addprefix $(OUT)/,metric-check settings obj tests)

include $(wildcard tests/tests.mk)
-include $(wildcard $(OUT)/obj/*.d $(OUT)/obj/tests/*.d)

.PHONY: all install install-if-possible clean FORCE
.DELETE_ON_ERROR:
