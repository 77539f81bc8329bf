# SPDX-License-Identifier: MIT
# For scripts/fuzz, which builds them with clang.
$(BUILD)/%_fuzzer: private LDFLAGS += -fsanitize=fuzzer
$(BUILD)/%_fuzzer: $(BUILD)/obj/selftests/fuzz/%.o $(BUILD)/obj/selftests/fuzz/helpers.a \
		$(INTERNAL_ARCHIVE)
	$(link)
