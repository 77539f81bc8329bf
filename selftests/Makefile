# SPDX-License-Identifier: MIT
# kselftest's usual targets. The rules are in collection.mk, which the top-level Makefile includes.

BUILD ?= build

.PHONY: all run_tests install
all:
	$(MAKE) -C .. BUILD=$(BUILD) selftests

run_tests: all
	cd .. && $(BUILD)/selftests/run_kselftest.sh

install: all
	$(if $(INSTALL_PATH),,$(error Set INSTALL_PATH))
	mkdir -p $(INSTALL_PATH)
	cd .. && cp -rL $(addprefix $(BUILD)/,selftests bin lib) $(abspath $(INSTALL_PATH))
