#!/bin/bash
# SPDX-License-Identifier: MIT
# The instructions that a rate limit and a cache look-up add to one of nginx's requests: the example
# module with gate.klo, beside the Lua module with its shared dictionaries. Callgrind counts all of
# nginx's threads while wrk asks for one cached page, after a warm-up for both compilers.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../../scripts/lib.sh"
need_packages valgrind wrk curl python3
build nginx-module

NGINX_FILES=$("$ROOT/scripts/nginx-files")
site=$(mktemp -d "$WORK/nginx.XXXXXX")
KLOSURE_DIR=$(mktemp -d -p /dev/shm klosure-bench.XXXXXX)
export KLOSURE_DIR
master=
trap '[ -z "$master" ] || kill -KILL "$master"; rm -rf "$site" "$KLOSURE_DIR"' EXIT
# shellcheck source=selftests/lib/nginx.sh
. "$ROOT/selftests/lib/nginx.sh"

LIMIT=1000000000
PAGE=$(printf '%0512d' 0)
modules=$NGINX_FILES/usr/lib/nginx/modules

load() {
	wrk --threads 1 --connections 1 --duration "$1" --timeout 1m "$url/page" >"$site/wrk"
	! grep -E 'Non-2xx|Socket errors' "$site/wrk" >&2 || die "some requests failed"
}

# count MAIN HTTP LOCATION: sets $instructions to those of one request.
count() {
	write_nginx_conf "$1 master_process off;" "$2" "location / { $3 }"
	rm -f "$site"/counts*
	LD_LIBRARY_PATH=$(dirname "$NGINX_FILES"/usr/lib/*/libluajit-5.1.so.2) start_nginx valgrind -q \
		--tool=callgrind --smc-check=all-non-file --callgrind-out-file="$site/counts"
	[ "$(fetch /page)" = "200 $PAGE" ] || die "a wrong answer: $(cat "$site/error.log")"
	load 2s
	callgrind_control --zero "$master" >/dev/null 2>&1
	load 2s
	callgrind_control --dump "$master" >/dev/null 2>&1
	stop_nginx
	master=
	instructions=$(awk '/^summary:/ { total = $2 } /requests in/ { print int(total / $1) }' \
		"$site/counts.1" "$site/wrk")
	[ -z "${KEEP_PROFILE:-}" ] || cp "$site/counts.1" "$KEEP_PROFILE.$instructions"
}

report() {
	printf 'a rate limit and a cache look-up, added to %d\t%s\t%d\tinstructions\n' "$bare" "$1" \
		$((instructions - bare))
}

count "" "" "return 200 '$PAGE';"
bare=$instructions

"$KLOSURE" run --name site --heap 256M "$ROOT/user/examples/nginx/gate.klo" $LIMIT 2>/dev/null
"$KLOSURE" eval --name site "shared var pages: cache<str, str> = cache(1); pages[\"/page\"] = \"$PAGE\";"
count "load_module $ROOT/build/examples/nginx/objs/ngx_http_klosure_module.so;" "klosure_run site;" \
	"klosure gate;"
report klosure

# One handler does both, which costs less than an access handler and a content handler would. It sends
# the page in chunks, since setting its length as the module does costs Lua more.
count "load_module $modules/ndk_http_module.so; load_module $modules/ngx_http_lua_module.so;" \
	"lua_package_path '$NGINX_FILES/usr/share/lua/5.1/?.lua;;';
	lua_shared_dict usage 16m;
	lua_shared_dict pages 64m;
	init_by_lua_block { ngx.shared.pages:set('/page', '$PAGE') }" \
	"content_by_lua_block {
		if ngx.shared.usage:incr(ngx.var.binary_remote_addr, 1, 0, 1) > $LIMIT then
			return ngx.exit(429)
		end
		local page = ngx.shared.pages:get(ngx.var.uri)
		if not page then return ngx.exit(404) end
		ngx.print(page)
	}"
report "the Lua module"
