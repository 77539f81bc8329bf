# SPDX-License-Identifier: MIT
#
# Builds selftests/ into $(BUILD)/selftests, laid out as an installed kselftest tree, with one
# collection for each part. In selftests/PART/:
#
#   NAME_test.c    a test, on kselftest_harness.h
#   NAME_test.sh   a test that prints TAP, on lib/tap.sh
#   NAME_prog.c    a program that a test runs
#   other .c       helpers, which the folder's tests and programs may call
#   anything else  data, linked into the folder in which the tests run
#
# selftests/lib serves every part in the same way.

LINUX_FILES := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/klosure/linux
KSELFTEST := $(LINUX_FILES)/tools/testing/selftests
# kselftest's headers count as the system's, which keeps them out of -Werror. They define two
# macros that base.h has too, and may do so quietly only if they come second.
TEST_CPPFLAGS := -Iselftests -idirafter $(KSELFTEST) -include base/base.h

PARTS := $(patsubst selftests/%/,%,$(wildcard selftests/*/))
helper_sources = $(filter-out %_test.c %_prog.c %_bench.c,$(wildcard $(1)/*.c))
built_from = $(patsubst %.c,$(BUILD)/%,$(wildcard $(1)))
tests_of = $(sort $(notdir $(call built_from,selftests/$(1)/*_test.c) \
	$(wildcard selftests/$(1)/*_test.sh)))

TEST_PROGRAMS := $(call built_from,selftests/*/*_test.c selftests/*/*_prog.c)

.PHONY: selftests selftests-frame check
selftests: all selftests-frame $(TEST_PROGRAMS)

$(KSELFTEST)/kselftest_harness.h:
	$(Q)scripts/linux-files >/dev/null

$(BUILD)/obj/selftests/%.o: private KLO_CPPFLAGS += $(TEST_CPPFLAGS)
# The harness gives each test parameters, and clang blames the test for those that it leaves unused.
$(BUILD)/obj/selftests/%_test.o: private KLO_CFLAGS += -Wno-unused-parameter
$(BUILD)/obj/selftests/%.o: selftests/%.c | $(KSELFTEST)/kselftest_harness.h
	$(compile)

# The folder changes when a helper is removed.
$(BUILD)/obj/selftests/%/helpers.a: $$(call objects,$$(call helper_sources,selftests/$$*)) selftests/%
	$(archive)

$(TEST_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/obj/$$(*D)/helpers.a \
		$(BUILD)/obj/selftests/lib/helpers.a $(INTERNAL_ARCHIVE)
	$(link)

define frame_of
mkdir -p $(BUILD)/selftests/$(1); \
ln -sf -t $(BUILD)/selftests/$(1) $(CURDIR)/selftests/settings; \
$(foreach file,$(filter-out %.c %.h %.mk,$(wildcard selftests/$(1)/*)), \
	ln -sf -t $(BUILD)/selftests/$(1) $(CURDIR)/$(file);)
endef

selftests-frame: | $(KSELFTEST)/kselftest_harness.h
	$(Q)set -e; $(foreach part,$(PARTS),$(call frame_of,$(part)))
	$(Q)find $(BUILD)/selftests -xtype l -delete
	$(Q)cp -ru $(KSELFTEST)/run_kselftest.sh $(KSELFTEST)/kselftest $(BUILD)/selftests
	$(Q)echo $(CURDIR) >$(BUILD)/selftests/source-dir
	$(Q)printf '%s\n' $(foreach part,$(PARTS),$(addprefix $(part):,$(call tests_of,$(part)))) \
		>$(BUILD)/selftests/kselftest-list.txt

# T is PART or PART/NAME. Only what those tests need is built.
CHECK_PART := $(firstword $(subst /, ,$(T)))
CHECK_NAME := $(patsubst %_test,%,$(basename $(word 2,$(subst /, ,$(T)))))
CHECK_TESTS := $(filter $(or $(CHECK_NAME),%)_test $(or $(CHECK_NAME),%)_test.sh, \
	$(call tests_of,$(CHECK_PART)))

check: selftests-frame $(call built_from,selftests/$(CHECK_PART)/*_prog.c) \
		$(addprefix $(BUILD)/selftests/$(CHECK_PART)/,$(filter-out %.sh,$(CHECK_TESTS))) \
		$(if $(filter %.sh,$(CHECK_TESTS)),$(COMMAND) $(call built_from,selftests/lib/*_prog.c))
	$(if $(CHECK_TESTS),,$(error T='$(T)' names no test: give T=PART or T=PART/NAME))
	$(Q)cd $(BUILD)/selftests/$(CHECK_PART) && status=0 && \
		for test in $(CHECK_TESTS); do ./$$test $(ARGS) || status=1; done; exit $$status

# How scripts/lint's checkers are to read any C file outside kmod/.
.PHONY: lint-flags
lint-flags: | $(KSELFTEST)/kselftest_harness.h
	@echo -std=gnu11 -Wall -Wextra $(KLO_CPPFLAGS) $(TEST_CPPFLAGS) $(PEER_CPPFLAGS) \
		$(PYTHON_CPPFLAGS) $(NGINX_CPPFLAGS)
