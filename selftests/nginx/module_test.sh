#!/bin/sh
# SPDX-License-Identifier: MIT
# The example module in Debian's nginx. The checks share one server, and go in order.
. ../lib/tap.sh

NGINX_FILES=$("$SOURCE_DIR/scripts/nginx-files") || exit
site=$SCRATCH/site
. ../lib/nginx.sh

WORKERS=2
CONNECTIONS=8
ROUNDS=12
gate=$SOURCE_DIR/user/examples/nginx/gate.klo
module="load_module $BUILD_DIR/examples/nginx/objs/ngx_http_klosure_module.so;"

mkdir -p "$site/html/folder"
echo "a file" >"$site/html/file"
echo "an index" >"$site/html/folder/index.html"

in_run() {
	"$KLOSURE" eval --name site "$1" 2>&1
}

# answers EXPRESSION: publishes a closure that gives it.
answers() {
	in_run "publish(\"gate\", |client: str, path: str| -> (int, str) { $1 });"
}

logged() {
	grep -qF "$1" "$site/error.log" || { cat "$site/error.log" && false; }
}

refuses_a_closure_with_no_run() {
	write_nginx_conf "$module" "" "klosure gate;" &&
		contains "$("$NGINX" -t -p "$site" -c nginx.conf -e stderr 2>&1)" 'needs "klosure_run"'
}

is_unavailable_until_published() {
	contains "$(fetch /file)" "503 " && logged "site" && in_run "" &&
		contains "$(fetch /file)" "503 " && logged 'nothing is published as \"gate\"' &&
		in_run 'publish("gate", 5);' && contains "$(fetch /file)" "503 " && logged "as int, not"
}

serves_from_the_cache() {
	"$KLOSURE" run --name site "$gate" 1000 && same "200 a file" "$(fetch /file)" &&
		in_run 'shared var pages: cache<str, str> = cache(1); pages["/file"] = "cached";' &&
		same "200 cached" "$(fetch /file)" && same "200 cached" "$(fetch /folder/../fil%65)" &&
		contains "$(fetch /absent)" "404 " && contains "$(fetch /private)" "403 "
}

# A second that is yet to come keeps the counts from being cleared in the middle of the test.
limits_the_rate() {
	state='shared var second = 0; shared var requests: map<str, int> = map();'
	"$KLOSURE" run --name site "$gate" 1 && in_run "$state second = int::MAX; requests.clear();" &&
		same "200 cached" "$(fetch /file)" && same "429 slow down" "$(fetch /file)" &&
		"$KLOSURE" run --name site "$gate" 3 &&
		same "200 cached" "$(fetch /file)" && same "429 slow down" "$(fetch /file)" &&
		in_run "$state second = -1;" && same "200 cached" "$(fetch /file)"
}

counts_a_redirected_request_once() {
	answers 'shared var calls = 0; calls += 1; (0, "")' &&
		same "200 an index" "$(fetch /folder/)" && same 1 "$("$KLOSURE" get site calls)"
}

survives_a_bad_closure() {
	answers 'fail(path)' && contains "$(fetch /a%0Ab)" "500 " && logged '/a\nb' &&
		contains "$(fetch /%ff)" "400 " &&
		answers '(99, "")' && contains "$(fetch /)" "500 " && logged "99 is no final status" &&
		answers '(302, path)' && contains "$(fetch /a)" "302 " &&
		contains "$(fetch /a%0D%0ASet-Cookie:x)" "500 " &&
		answers 'loop { }' && contains "$(fetch /hasty)" "500 " && logged "time-out passed" &&
		answers '(200, client)' && same "200 127.0.0.1" "$(fetch /)"
}

workers() {
	sed -n 's/.*start worker process \([0-9][0-9]*\)$/\1/p' "$site/error.log"
}

has_started() {
	[ "$(workers | wc -l)" -ge "$1" ]
}

total() {
	"$KLOSURE" get site begun
}

has_passed() {
	[ "$(total)" -gt "$1" ]
}

# Nearly all of a request's time is spent between two stores that only the lock block ties together.
publish_version() {
	in_run "shared var begun = 0; shared var ended: map<int, int> = map();
		publish(\"gate\", |client: str, path: str| lock begun {
			begun += 1;
			let until = now_ns() + 200_000;
			while now_ns() < until { }
			ended.entry($1, 0) += 1;
			(200, \"version $1\")
		});"
}

# Each round replaces the closure, kills a worker, and every third reloads nginx.
upset() {
	started=$WORKERS
	for round in $(seq $ROUNDS); do
		publish_version "$round" && same "200 version $round" "$(fetch /)" &&
			eventually has_passed $(($(total) + 50)) || return
		kill -KILL "$(workers | tail -n 1)" && eventually has_started $((started += 1)) || return
		[ $((round % 3)) != 0 ] ||
			{ kill -HUP "$master" && eventually has_started $((started += WORKERS)); } ||
			return
	done
}

# Every answer was counted, and only a connection that was cut can have lost one.
keeps_its_counts() {
	publish_version 0 || return
	wrk --threads 1 --connections $CONNECTIONS --duration 10m --timeout 1m "$url/" >"$site/wrk" &
	load=$!
	upset
	status=$?
	kill -INT "$load" && wait "$load" && cat "$site/wrk" && [ $status = 0 ] || return
	answered=$(($(awk '/requests in/ { print $1 }' "$site/wrk") + ROUNDS))
	! grep Non-2xx "$site/wrk" && in_run "shared var begun = 0; shared var ended: map<int, int> = map();
		lock begun, ended {
			assert(begun == ended.values().sum() && ended.len() >= $ROUNDS);
			assert(begun >= $answered && begun <= $answered + 2 * $ROUNDS * $CONNECTIONS);
		}" && "$KLOSURE" verify site
}

# Joining the run recovers whoever has died.
deaths() {
	in_run "gc();" && "$KLOSURE" stat site | awk '$1 == "deaths" { print $2 }'
}

left_in_order() {
	! grep "exited on signal" "$site/error.log" | grep -v "signal 9" &&
		[ "$killed" -gt 0 ] && same "$killed" "$(deaths)"
}

check "a closure needs a run" refuses_a_closure_with_no_run
write_nginx_conf "$module worker_processes $WORKERS;" "klosure_run site; klosure_timeout 1m;" \
	"klosure gate; location /private { deny all; } location /hasty { klosure_timeout 200ms; }"
trap 'kill "$master" 2>/dev/null; rm -rf "$SCRATCH"' EXIT
# shellcheck disable=SC2119 # It needs no wrapper here.
start_nginx || exit
check "the site is unavailable until the closure is published" is_unavailable_until_published
check "pages come from the cache, or else from nginx" serves_from_the_cache
check "the rate is limited, and the limit is replaced with no reload" limits_the_rate
check "a request that nginx redirects counts once" counts_a_redirected_request_once
check "a closure that fails, lies or loops costs one request" survives_a_bad_closure
check "counts hold under wrk, through replacements, kills and reloads" keeps_its_counts
fetch / >/dev/null
killed=$(deaths)
stop_nginx
trap 'rm -rf "$SCRATCH"' EXIT
check "workers leave the run when they end" left_in_order
finish
