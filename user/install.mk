# SPDX-License-Identifier: MIT
#
#   make install [PREFIX=/usr/local] [DESTDIR=]     the command, libraries, headers and man pages
#   make uninstall                                  with the same variables

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
BASH_COMPLETION ?= $(DATADIR)/bash-completion/completions/klosure
ZSH_COMPLETION ?= $(DATADIR)/zsh/site-functions/_klosure
VIMDIR ?= $(DATADIR)/vim/vimfiles
# Runs the command in a cross build.
EMULATOR ?= $(if $(filter $(shell uname -m),$(TARGET_ARCH_NAME)),,qemu-$(TARGET_ARCH_NAME))

PUBLIC_HEADER := user/include/klosure.h
HEADERS := $(wildcard user/include/*.h user/include/*.hpp)
CMAKE_FILES := klosure-config.cmake klosure-config-version.cmake
MANUAL := $(BUILD)/man/man7/klosure.7

.PHONY: man install uninstall
man: $(MANUAL)

$(MANUAL): $(PUBLIC_HEADER) scripts/lib/man.awk
	$(call step,MAN)
	$(Q)rm -rf $(BUILD)/man/man3 && mkdir $(BUILD)/man/man3
	$(Q)awk -v folder=$(BUILD)/man -v version=$(VERSION) -f scripts/lib/man.awk $<

$(BUILD)/completion/%: $(COMMAND)
	$(call step,GEN)
	$(Q)$(EMULATOR) $< completion $* >$@

install: all man $(BUILD)/completion/bash $(BUILD)/completion/zsh
	$(Q)install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(COMMAND)
	$(Q)install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(BUILD)/lib/libklosure.a \
		$(BUILD)/lib/$(SONAME)
	$(Q)ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libklosure.so"
	$(Q)install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" $(HEADERS)
	$(Q)install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)/linux" uapi/linux/klosure.h
	$(Q)install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" user/cli/klosure.1
	$(Q)install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man3" $(BUILD)/man/man3/*
	$(Q)install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man7" $(MANUAL)
	$(Q)install -D -m 644 $(BUILD)/completion/bash "$(DESTDIR)$(BASH_COMPLETION)"
	$(Q)install -D -m 644 $(BUILD)/completion/zsh "$(DESTDIR)$(ZSH_COMPLETION)"
	$(Q)install -D -m 644 -t "$(DESTDIR)$(VIMDIR)/syntax" user/editors/vim/syntax/klosure.vim
	$(Q)install -D -m 644 -t "$(DESTDIR)$(VIMDIR)/ftdetect" user/editors/vim/ftdetect/klosure.vim
	$(Q)install -D -m 644 -t "$(DESTDIR)$(DATADIR)/klosure" user/editors/klosure.tmLanguage.json
	$(Q)printf '%s\n' 'libdir=$(call escape_spaces,$(LIBDIR))' \
		'includedir=$(call escape_spaces,$(INCLUDEDIR))' '' 'Name: klosure' \
		'Description: Closures and state that processes share, and that survive kill -9' \
		'Version: $(VERSION)' 'Cflags: -I$${includedir}' \
		'Libs: -L$${libdir} $(RUNPATH)-lklosure' 'Libs.private: $(KLO_LDLIBS) -pthread' | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/klosure.pc"
	$(Q)for file in $(CMAKE_FILES); do \
		sed -e 's/@VERSION@/$(VERSION)/; s/@SONAME@/$(SONAME)/' \
			-e "s|@INCLUDEDIR@|$(call from_libdir,$(INCLUDEDIR))|" \
			-e "s|@BINDIR@|$(call from_libdir,$(BINDIR))|" user/$$file | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/cmake/klosure/$$file" || exit; \
	done

# As a relative path, and as sed's replacement takes it.
from_libdir = $$(realpath -m --relative-to="$(LIBDIR)" "$(1)" | sed 's/[\\&|]/\\&/g')
escape_spaces = $(subst $() ,\ ,$(1))
# Outside the loader's own folders, a program records where the library is, and needs no ldconfig.
comma := ,
RUNPATH = $(if $(filter /usr,$(PREFIX)),,-Wl$(comma)-rpath$(comma)$${libdir} )

uninstall:
	$(Q)rm -f "$(DESTDIR)$(BINDIR)/klosure" "$(DESTDIR)$(LIBDIR)/pkgconfig/klosure.pc" \
		"$(DESTDIR)$(LIBDIR)"/libklosure.a "$(DESTDIR)$(LIBDIR)"/libklosure.so* \
		$(foreach file,$(notdir $(HEADERS)) linux/klosure.h,"$(DESTDIR)$(INCLUDEDIR)/$(file)") \
		$(foreach file,$(CMAKE_FILES),"$(DESTDIR)$(LIBDIR)/cmake/klosure/$(file)") \
		"$(DESTDIR)$(MANDIR)"/man3/klo_*.3 "$(DESTDIR)$(MANDIR)"/man[17]/klosure.[17] \
		"$(DESTDIR)$(VIMDIR)"/*/klosure.vim "$(DESTDIR)$(DATADIR)/klosure/klosure.tmLanguage.json" \
		"$(DESTDIR)$(BASH_COMPLETION)" "$(DESTDIR)$(ZSH_COMPLETION)"
