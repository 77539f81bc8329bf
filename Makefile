# SPDX-License-Identifier: MIT
BUILD ?= build
CFLAGS ?= -O2 -g
KLO_CFLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -fPIC -fvisibility=hidden \
	-fno-strict-aliasing -Iuser -Iuser/include -Iuapi

FOLDERS := base backend heap sync value run front interp ir ir/lower ir/opt jit jit/x64 jit/a64 api
SOURCES := $(wildcard $(FOLDERS:%=user/%/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)

all: $(BUILD)/lib/libklosure.a

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(KLO_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/lib/libklosure.a: $(OBJECTS)
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $^

-include $(OBJECTS:.o=.d)
