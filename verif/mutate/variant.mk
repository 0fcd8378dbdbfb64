# Makes sim/rtl/library/Makefile build designs from the copy of rtl/ that holds the mutants.
RTL_FOLDERS := $(RTL_FOLDERS:$(ROOT)/rtl/%=$(VARIANT)/rtl/%)
RTL_PACKAGES := $(RTL_PACKAGES:$(ROOT)/rtl/%=$(VARIANT)/rtl/%)
LEVEL := -O1
MORE_FLAGS := -Wno-fatal -Wno-lint -Wno-style --compiler-include verif/mutate/selector.h

obj/ports.inc: $(ROOT)/verif/mutate/selector.h
