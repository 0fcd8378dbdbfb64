# The RTL's files in the order that tools need. Set ROOT and GENERATED before including this.
RTL_FOLDERS := $(sort $(dir $(wildcard $(ROOT)/rtl/*/*.sv)))
RTL_SHARED_PACKAGES := $(sort $(wildcard $(ROOT)/rtl/lib/*_pkg.sv))
RTL_PACKAGES := $(GENERATED)/isa_pkg.sv $(RTL_SHARED_PACKAGES) \
                $(filter-out $(RTL_SHARED_PACKAGES),$(sort $(wildcard $(ROOT)/rtl/*/*_pkg.sv)))
RTL_MODULES := $(filter-out %_pkg.sv,$(sort $(wildcard $(ROOT)/rtl/*/*.sv)))
