# SPDX-License-Identifier: MIT
#
#   make python [PYTHON=]    the package, ready to import, in $(BUILD)/python
#
# It carries the shared library under its usual name. So a process that also loads libklosure in
# another way gets one copy, whichever comes first, and both users can join one run.

PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
PYTHON_CPPFLAGS = -isystem "$(shell "$(PYTHON)" -c 'import sysconfig; print(sysconfig.get_path("include"))')"
PYTHON_PACKAGE := $(BUILD)/python/klosure
PYTHON_FILES := $(patsubst user/%,$(BUILD)/%,$(wildcard user/python/klosure/*.py* user/python/klosure/py.typed))

.PHONY: python
python: $(PYTHON_FILES) $(PYTHON_PACKAGE)/_core.abi3.so $(PYTHON_PACKAGE)/$(SONAME)

$(BUILD)/obj/user/python/%.o: private KLO_CPPFLAGS += $(PYTHON_CPPFLAGS)

$(PYTHON_FILES): $(BUILD)/%: user/%
	$(Q)mkdir -p $(@D) && cp $< $@

$(PYTHON_PACKAGE)/$(SONAME): $(BUILD)/lib/$(SONAME)
	$(Q)mkdir -p $(@D) && cp --remove-destination $< $@

# The old kind of search path comes before $$LD_LIBRARY_PATH, which may lead to an older library.
$(PYTHON_PACKAGE)/_core.abi3.so: $(call objects,$(call sources,user/python/core)) $(BUILD)/lib/$(SONAME)
	$(call step,LD)
	$(Q)$(CC) $(KLO_CFLAGS) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^ -lm \
		-Wl,-z,relro,-z,now,--disable-new-dtags,-rpath,'$$ORIGIN'
