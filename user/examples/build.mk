# SPDX-License-Identifier: MIT
# `make examples` links each with the static library, as a user's program would be.

EXAMPLES := $(patsubst user/%.c,$(BUILD)/%,$(wildcard user/examples/*.c))

.PHONY: examples
examples: $(EXAMPLES)

$(BUILD)/examples/http_server: private LDLIBS += -lhttp_parser
$(BUILD)/examples/%: $(BUILD)/obj/user/examples/%.o $(BUILD)/lib/libklosure.a
	$(link)
