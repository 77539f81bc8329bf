# SPDX-License-Identifier: MIT
#
#   make                 the command and the libraries, in $(BUILD)/bin and $(BUILD)/lib
#   make archive         only the internal archive, which the command and the selftests link
#   make module          klosure.ko, through kbuild (KDIR=)
#   make selftests       the kselftest collection, in $(BUILD)/selftests
#   make check T=heap    builds and runs one part's tests, or one test (T=heap/page ARGS=...)
#   make bench           the measuring programs, in $(BUILD)/bench
#   make install         see user/install.mk
#
#   BUILD=DIR            where everything goes; give each variant its own
#   SANITIZE=1           with ASan and UBSan, in build/asan
#   CC=...               the compiler, which also chooses the target
#   STATIC=0             links programs dynamically, for a system that has no static libraries
#   WERROR=1             makes warnings fatal, as scripts/test does
#   V=1                  shows each command
#
# Sources are found by folder. A folder that needs rules of its own has a build.mk.

VERSION := 0.2.0
# Its number rises whenever C programs must be rebuilt, as when the code in line in klosure.h changes.
SONAME := libklosure.so.1

TARGET := $(shell $(CC) -dumpmachine)
TARGET_ARCH_NAME := $(firstword $(subst -, ,$(TARGET)))
ifeq ($(filter x86_64 aarch64,$(TARGET_ARCH_NAME)),)
$(error Klosure runs on x86-64 and AArch64, but $(CC) builds for '$(TARGET)')
endif
ifeq ($(origin AR),default)
AR := $(shell $(CC) -print-prog-name=ar)
endif
NM ?= $(shell $(CC) -print-prog-name=nm)
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
PKG_CONFIG ?= pkg-config
STATIC ?= 1

# By their names in pkg-config. Intel's decimal library has none, and BID_LIBS is Debian's build.
RUNTIME_MODULES := liburing libutf8proc
CLI_MODULES := jansson ncursesw
# xxHash is compiled in line.
MODULES := $(RUNTIME_MODULES) capstone libxxhash $(CLI_MODULES)
BID_LIBS ?= -lbidgcc000
libs_of = $(shell $(PKG_CONFIG) --libs $(if $(filter 1,$(STATIC)),--static) $(1) 2>/dev/null)

# Tables leave their last columns zero.
WARNINGS := -Wall -Wextra -Wno-missing-field-initializers $(if $(filter 1,$(WERROR)),-Werror)
KLO_CPPFLAGS := -D_GNU_SOURCE -Iuser -Iuser/include -Iuapi \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(MODULES) 2>/dev/null))
# Scripts' floating point is exact IEEE, so the interpreter's may not be contracted either.
KLO_CFLAGS := -std=gnu11 $(WARNINGS) -pthread -fPIC -fvisibility=hidden \
	-fno-semantic-interposition -ftls-model=initial-exec -fno-strict-aliasing -ffp-contract=off
# gcc 12 would load two words at once just after they were stored apart, which stalls the CPU.
KLO_CFLAGS += -fno-tree-slp-vectorize
# Otherwise, in a host that binds lazily, the first call of each libc function is a stall.
KLO_CFLAGS += -fno-plt
RUNTIME_LDLIBS := $(call libs_of,$(RUNTIME_MODULES)) $(BID_LIBS) -lm
KLO_LDLIBS := $(call libs_of,capstone) $(RUNTIME_LDLIBS)
CLI_LDLIBS := $(call libs_of,$(CLI_MODULES))

ifdef SANITIZE
BUILD ?= build/asan
CFLAGS ?= -O1 -g1
# Instrumented code draws false warnings from gcc; the plain build is the judge of those.
KLO_CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -w
PROGRAM_LDFLAGS := -no-pie -static-libasan -static-libubsan
else
BUILD ?= build
CFLAGS ?= -O2 -g
# A static program at a fixed address starts with no loading and no relocations, of which
# Capstone's tables alone have tens of thousands. It also runs as it is in a bare guest.
PROGRAM_LDFLAGS := $(if $(filter 1,$(STATIC)),-static)
endif

# A folder has one name however it is given, since that name is in the dependency files.
override BUILD := $(patsubst $(CURDIR)/%,%,$(abspath $(BUILD)))

Q := $(if $(V),,@)
step = $(if $(V),,@printf '  %-7s %s\n' $(1) $@;) mkdir -p $(@D)
sources = $(sort $(if $(wildcard $(1)),$(shell find $(wildcard $(1)) -name '*.[cS]')))
objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))

define compile
$(call step,CC)
$(Q)$(CC) $(KLO_CPPFLAGS) $(CPPFLAGS) $(KLO_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@
endef

# 'q' keeps two members whose files have one name in different folders.
define archive
$(call step,AR)
$(Q)rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)
endef

define link
$(call step,LD)
$(Q)$(CC) $(KLO_CFLAGS) $(CFLAGS) $(PROGRAM_LDFLAGS) $(LDFLAGS) -o $@ \
	$(filter %.o,$^) $(filter %.a,$^) $(LDLIBS) $(KLO_LDLIBS)
endef

LIBRARY_FOLDERS := base backend heap sync value run front interp ir jit save api
LIBRARY_OBJECTS := $(call objects,$(call sources,$(LIBRARY_FOLDERS:%=user/%)))
CLI_OBJECTS := $(call objects,$(call sources,user/cli))
INTERNAL_ARCHIVE := $(BUILD)/obj/libklosure-internal.a
COMMAND := $(BUILD)/bin/klosure
LIBRARIES := $(addprefix $(BUILD)/lib/,libklosure.a libklosure.so $(SONAME))

.PHONY: all archive clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:
MAKEFLAGS += --no-builtin-rules

all: $(COMMAND) $(LIBRARIES)
archive: $(INTERNAL_ARCHIVE)

# Names all that is missing at once, before the compiler stumbles on the first.
$(BUILD)/obj/libraries-found: Makefile
	@PKG_CONFIG='$(PKG_CONFIG)' BID_LIBS='$(BID_LIBS)' CC='$(CC) $(CPPFLAGS) $(LDFLAGS)' \
		scripts/lib/check-libraries $(MODULES)
	@mkdir -p $(@D) && touch $@

$(BUILD)/obj/%.o: %.c | $(BUILD)/obj/libraries-found
	$(compile)

$(BUILD)/obj/%.o: %.S | $(BUILD)/obj/libraries-found
	$(compile)

# Rewritten only when a source comes or goes, so that a removed file leaves the libraries.
$(BUILD)/obj/members: FORCE
	@mkdir -p $(@D)
	@echo $(LIBRARY_OBJECTS) | cmp -s - $@ || echo $(LIBRARY_OBJECTS) >$@

$(INTERNAL_ARCHIVE): $(LIBRARY_OBJECTS) $(BUILD)/obj/members
	$(archive)

# Internal names such as array_push would clash with a user's, so they take the prefix here. The
# members stay apart: a program that never runs a script links none of the compiler.
$(BUILD)/lib/libklosure.a: $(INTERNAL_ARCHIVE)
	$(call step,OBJCOPY)
	$(Q)$(NM) --extern-only --defined-only $< | \
		awk '$$3 ~ /^[a-z]/ && $$3 !~ /^klo_/ && !seen[$$3]++ { print $$3, "klo__" $$3 }' \
		>$(BUILD)/obj/renames
	$(Q)$(OBJCOPY) --redefine-syms=$(BUILD)/obj/renames $< $@

$(BUILD)/lib/$(SONAME): $(LIBRARY_OBJECTS) $(BUILD)/obj/members user/libklosure.map
	$(call step,LD)
	$(Q)$(CC) $(KLO_CFLAGS) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(LIBRARY_OBJECTS) \
		-Wl,-soname,$(SONAME),--version-script=user/libklosure.map \
		-Wl,-z,defs,-z,relro,-z,now,-z,nodelete,-Bsymbolic-functions,--as-needed $(KLO_LDLIBS)

$(BUILD)/lib/libklosure.so: $(BUILD)/lib/$(SONAME)
	$(Q)ln -sf $(<F) $@

$(COMMAND): private LDLIBS += $(CLI_LDLIBS)
$(COMMAND): $(CLI_OBJECTS) $(INTERNAL_ARCHIVE)
	$(link)

clean:
	rm -rf $(BUILD)

include selftests/collection.mk user/bench/bench.mk user/install.mk
-include kmod/module.mk
include $(wildcard user/*/build.mk user/bench/*/build.mk selftests/*/build.mk)
include $(if $(wildcard $(BUILD)/obj),$(shell find $(BUILD)/obj -name '*.d'))
