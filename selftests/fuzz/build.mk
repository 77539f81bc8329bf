# SPDX-License-Identifier: MIT
# For scripts/fuzz, which builds it with clang.
$(BUILD)/fuzzer: private LDFLAGS += -fsanitize=fuzzer
$(BUILD)/fuzzer: $(call objects,$(call helper_sources,selftests/fuzz)) $(INTERNAL_ARCHIVE)
	$(link)
