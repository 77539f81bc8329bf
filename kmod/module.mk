# SPDX-License-Identifier: GPL-2.0
#
#   make module [KDIR=...] [MODULE_BUILD=...]     $(MODULE_BUILD)/klosure.ko
#   make modules_install [INSTALL_MOD_PATH=...]   the module and its udev rule
#
# kbuild writes beside the sources, so it is given a folder of links to them. Its own variables,
# such as ARCH, CROSS_COMPILE, W and C, pass through.

KDIR ?= /lib/modules/$(shell uname -r)/build
MODULE_BUILD ?= $(BUILD)/module
UDEV_RULES_DIR ?= /etc/udev/rules.d
DEPMOD ?= depmod

kbuild = $(MAKE) -C $(KDIR) M=$(abspath $(MODULE_BUILD))
kernel_release = $(shell cut -d'"' -f2 $(KDIR)/include/generated/utsrelease.h)

.PHONY: module modules_install
module:
	$(if $(wildcard $(KDIR)/Makefile),,$(error $(KDIR) holds no kernel build tree: \
		install this kernel's headers, or set KDIR))
	$(Q)mkdir -p $(MODULE_BUILD)/kmod
	$(Q)find $(MODULE_BUILD) -xtype l -delete
	$(Q)ln -sf -t $(MODULE_BUILD) $(abspath Kbuild uapi)
	$(Q)ln -sf -t $(MODULE_BUILD)/kmod $(abspath $(wildcard kmod/*.[ch]))
	+$(Q)$(kbuild) modules

# kbuild skips depmod where the tree has no System.map, as with Debian's headers, and modprobe
# would then not find the module.
modules_install: module
	+$(Q)$(kbuild) modules_install
	$(Q)$(DEPMOD) -b $(or $(INSTALL_MOD_PATH),/) $(kernel_release)
	$(Q)install -D -m 644 -t $(INSTALL_MOD_PATH)$(UDEV_RULES_DIR) kmod/60-klosure.rules
