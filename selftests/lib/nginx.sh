# SPDX-License-Identifier: MIT
# shellcheck shell=sh disable=SC2034 # The variables are for the scripts that source this.
#
# Debian's nginx on loopback, for its test and its benchmark. $NGINX_FILES is what
# scripts/nginx-files prints, and $site an empty folder for the server's files.

NGINX=$NGINX_FILES/usr/sbin/nginx

free_port() {
	python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# write_nginx_conf MAIN HTTP SERVER: the directives for each level. Sets $port and $url.
# shellcheck disable=SC2154 # $site is the caller's.
write_nginx_conf() {
	port=${port:-$(free_port)}
	url=http://127.0.0.1:$port
	cat >"$site/nginx.conf" <<-END
		$1
		daemon off;
		user $(id -un) $(id -gn);
		env KLOSURE_DIR;
		pid nginx.pid;
		error_log error.log notice;
		events { }
		http {
			access_log off;
			keepalive_requests 1000000000;
			$(printf '%s_temp_path temporary; ' client_body proxy fastcgi uwsgi scgi)
			$2
			server { listen 127.0.0.1:$port; $3 }
		}
	END
}

# fetch PATH: prints the status and the body.
fetch() {
	curl --silent --noproxy '*' --max-time 60 --path-as-is --output "$site/body" \
		--write-out '%{http_code} ' "$url$1" && cat "$site/body"
}

# eventually COMMAND...: polls for about a minute.
eventually() {
	tries=0
	until "$@"; do
		tries=$((tries + 1))
		[ "$tries" -lt 3000 ] || return
		sleep 0.02
	done
}

is_listening() {
	[ -s "$site/nginx.pid" ]
}

# start_nginx [WRAPPER...]: sets $master.
start_nginx() {
	rm -f "$site/nginx.pid"
	"$@" "$NGINX" -p "$site" -c nginx.conf -e error.log &
	master=$!
	eventually is_listening
}

stop_nginx() {
	kill -QUIT "$master" && wait "$master"
}
