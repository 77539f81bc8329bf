# SPDX-License-Identifier: MIT
# `make examples` links each with the static library, as a user's program would be.

EXAMPLES := $(patsubst user/%.c,$(BUILD)/%,$(wildcard user/examples/*.c))

.PHONY: examples
examples: $(EXAMPLES)

$(BUILD)/examples/%: $(BUILD)/obj/user/examples/%.o $(BUILD)/lib/libklosure.a
	$(link)

# `make nginx-module` builds the module in nginx's own way, in a copy of what nginx-dev has. It finds
# the library where it was built; docs/nginx.md shows how to build one for an installed library.
NGINX_BUILD := $(BUILD)/examples/nginx
NGINX_CPPFLAGS := $(addprefix -isystem $(NGINX_BUILD)/,objs src/core src/event src/event/modules \
	src/event/quic src/os/unix src/http src/http/modules)

.PHONY: nginx-module
nginx-module: $(NGINX_BUILD)/objs/ngx_http_klosure_module.so

$(NGINX_BUILD)/objs/Makefile: user/examples/nginx/config
	$(call step,CONFIG)
	$(Q)files=$$(scripts/nginx-files) && cp -r "$$files"/usr/share/nginx/src/. $(NGINX_BUILD)
	$(Q)cd $(NGINX_BUILD) && KLOSURE_CFLAGS='-I$(CURDIR)/user/include -I$(CURDIR)/uapi' \
		KLOSURE_LIBS='$(addsuffix $(abspath $(BUILD))/lib,-L -Wl$(comma)-rpath$(comma)) -lklosure' \
		./configure --with-compat --with-cc-opt=-O2 --without-http_gzip_module \
		--add-dynamic-module=$(CURDIR)/user/examples/nginx >configure.log

$(NGINX_BUILD)/objs/ngx_http_klosure_module.so: user/examples/nginx/ngx_http_klosure_module.c \
		$(NGINX_BUILD)/objs/Makefile $(LIBRARIES)
	$(call step,CC)
	$(Q)rm -f $(@D)/addon/nginx/*.o && MAKEFLAGS= $(MAKE) -s -C $(NGINX_BUILD) \
		-f objs/Makefile modules >/dev/null
