# SPDX-License-Identifier: MIT
#
# The shared library reaches Capstone through capstone.c. Static programs link it as it is.
$(BUILD)/lib/$(SONAME): private KLO_LDLIBS := $(RUNTIME_LDLIBS) \
	$(foreach name,open close malloc free disasm_iter strerror,-Wl,--defsym=cs_$(name)=capstone_$(name))
