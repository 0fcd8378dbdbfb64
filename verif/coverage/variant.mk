# Makes sim/rtl/library/Makefile build designs that count lines, toggles and the plan's samples.
RTL_FOLDERS := $(RTL_FOLDERS:$(ROOT)/%=$(VARIANT)/%)
RTL_PACKAGES := $(patsubst $(GENERATED)/%,$(VARIANT)/build/generated/%,$(RTL_PACKAGES:$(ROOT)/rtl/%=$(VARIANT)/rtl/%))
HOOKS := $(abspath $(ROOT))/verif/coverage/verilator
LEVEL := -O1
MORE_FLAGS := --coverage-line --coverage-toggle -Wno-lint -Wno-style -CFLAGS -iquote$(HOOKS)
MORE_SOURCES := $(VARIANT)/plan.sv $(HOOKS)/counters.cpp

obj/ports.inc: $(wildcard $(HOOKS)/*)
