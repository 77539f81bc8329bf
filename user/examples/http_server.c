// SPDX-License-Identifier: MIT
/*
 * A pre-fork HTTP server on loopback. Its workers share a rate limiter, a cache and counters, and
 * change them in one lock block for each request. So kill any worker at any time: /stats still has
 * requests = limited + hits + misses, and misses = cached + evicted.
 *
 *	cc http_server.c $(pkg-config --cflags --libs klosure) -lhttp_parser
 *	./a.out [PORT [REQUESTS_A_SECOND]]
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <arpa/inet.h>
#include <ctype.h>
#include <http_parser.h>
#include <inttypes.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>

#include "example.h"

#define WORKERS 4
#define URL_MAX 256
#define CACHE_MAX 10000

#define COUNTS "cell<map<str, int>>"
#define QUOTAS "cell<map<int, int>>"
#define CACHE "cell<map<str, str>>"

struct connection {
	http_parser parser;
	int fd;
	uint32_t client;
	size_t url_length;
	char url[URL_MAX];
};

static struct klo_value counts, quotas, cache, quota_second;
static int64_t rate_limit = 100000;

static int64_t count(const char *name, int64_t amount)
{
	int64_t total = 0;

	must(klo_add(task, &counts, klo_str(name), amount, &total));
	return total;
}

static void clear(struct klo_value cell, const char *type)
{
	struct klo_value empty;

	must(klo_map_new(task, klo_type_from(task, type), &empty));
	must(klo_cell_set(task, cell, empty));
	klo_release(task, empty);
}

static bool within_rate(uint32_t client)
{
	struct klo_value second;
	struct timespec now;
	int64_t used = 0;

	clock_gettime(CLOCK_MONOTONIC, &now);
	must(klo_cell_get(task, quota_second, &second));
	if (klo_as_int(second) != now.tv_sec) {
		must(klo_cell_set(task, quota_second, klo_int(now.tv_sec)));
		clear(quotas, "map<int, int>");
	}
	must(klo_add(task, &quotas, klo_int(client), 1, &used));
	return used <= rate_limit;
}

/* A page is its own address in capitals. */
static struct klo_value page_for(const struct connection *connection)
{
	struct klo_value url = klo_text(connection->url, connection->url_length), page;
	int status = klo_get(task, cache, url, &page);
	char text[URL_MAX];

	count(status ? "misses" : "hits", 1);
	if (status != -ENOENT) {
		must(status);
		return page;
	}
	if (must(klo_length(task, cache)) == CACHE_MAX) {
		count("evicted", CACHE_MAX);
		clear(cache, "map<str, str>");
	}
	for (size_t i = 0; i < connection->url_length; i++)
		text[i] = (char)toupper(connection->url[i]);
	must(klo_hold(task, klo_text(text, connection->url_length), &page));
	must(klo_set(task, &cache, url, page));
	return page;
}

static struct klo_value statistics(void)
{
	struct klo_value page;
	char text[256];

	snprintf(text, sizeof(text),
		 "requests %" PRId64 " limited %" PRId64 " hits %" PRId64 " misses %" PRId64
		 " cached %" PRId64 " evicted %" PRId64,
		 count("requests", 0), count("limited", 0), count("hits", 0), count("misses", 0),
		 must(klo_length(task, cache)), count("evicted", 0));
	must(klo_hold(task, klo_str(text), &page));
	return page;
}

/* Returns non-zero to end the connection. A client that does not read its answers loses it. */
static int on_request(http_parser *parser)
{
	struct connection *connection = parser->data;
	struct klo_value page = klo_str("slow down");
	const char *status = "200 OK";
	char reply[2 * URL_MAX];
	const void *body;
	int length;

	must(klo_begin(task, &counts, 1, KLO_FOREVER));
	if (connection->url_length == strlen("/stats") &&
	    !memcmp(connection->url, "/stats", connection->url_length)) {
		page = statistics();
	} else if (count("requests", 1), within_rate(connection->client)) {
		page = page_for(connection);
	} else {
		count("limited", 1);
		status = "429 Too Many Requests";
	}
	must(klo_commit(task));

	length = (int)must(klo_view(task, page, &body));
	length = snprintf(
		reply, sizeof(reply),
		"HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n%.*s\n",
		status, length + 1, length, (const char *)body);
	klo_release(task, page);
	connection->url_length = 0;
	return send(connection->fd, reply, length, MSG_NOSIGNAL) != length ||
	       !http_should_keep_alive(parser);
}

/* An address may come in pieces. One that is too long, or is not ASCII, ends the connection. */
static int on_url(http_parser *parser, const char *piece, size_t length)
{
	struct connection *connection = parser->data;

	for (size_t i = 0; i < length; i++) {
		if (connection->url_length == URL_MAX || !isascii(piece[i]))
			return 1;
		connection->url[connection->url_length++] = piece[i];
	}
	return 0;
}

static void accept_client(int listener, int epoll)
{
	struct sockaddr_in peer = { 0 };
	int fd = accept4(listener, (void *)&peer, &(socklen_t){ sizeof(peer) }, SOCK_NONBLOCK);
	struct connection *connection;

	if (fd < 0)
		return;
	connection = calloc(1, sizeof(*connection));
	if (!connection ||
	    epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { connection } }))
		err(1, "cannot take a connection");
	http_parser_init(&connection->parser, HTTP_REQUEST);
	connection->parser.data = connection;
	connection->fd = fd;
	connection->client = peer.sin_addr.s_addr;
}

static void read_requests(struct connection *connection)
{
	static const http_parser_settings settings = { .on_url = on_url,
						       .on_message_complete = on_request };
	char bytes[4096];
	ssize_t length = read(connection->fd, bytes, sizeof(bytes));

	if (length > 0)
		http_parser_execute(&connection->parser, &settings, bytes, length);
	if (length <= 0 || connection->parser.http_errno || connection->parser.upgrade) {
		close(connection->fd);
		free(connection);
	}
}

static void worker(int listener)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLEXCLUSIVE };
	int epoll = epoll_create1(0);

	counts = must_find("counts", COUNTS);
	quotas = must_find("quotas", QUOTAS);
	cache = must_find("cache", CACHE);
	quota_second = must_find("quota second", "cell<int>");
	if (epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &event))
		err(1, "epoll");
	for (;;) {
		if (epoll_wait(epoll, &event, 1, -1) != 1)
			continue;
		if (event.data.ptr)
			read_requests(event.data.ptr);
		else
			accept_client(listener, epoll);
	}
}

static int listen_on(uint16_t port)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);

	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, (void *)&address, sizeof(address)) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, (void *)&address, &(socklen_t){ sizeof(address) }))
		err(1, "cannot listen on port %u", port);
	printf("listening on http://127.0.0.1:%u/\n", ntohs(address.sin_port));
	return fd;
}

static void publish_map(const char *name, const char *type)
{
	struct klo_value map;

	must(klo_map_new(task, klo_type_from(task, type), &map));
	must(klo_publish(task, name, map));
	klo_release(task, map);
}

static int64_t parse_number(const char *text, const char *what, int64_t highest)
{
	char *end;
	int64_t number = strtoll(text, &end, 10);

	if (end == text || *end || number < 0 || number > highest)
		errx(2, "%s must be a number from 0 to %" PRId64, what, highest);
	return number;
}

int main(int argc, char **argv)
{
	int listener, status = 0;

	setlinebuf(stdout);
	if (argc > 2)
		rate_limit = parse_number(argv[2], "the rate", INT32_MAX);
	listener = listen_on(argc > 1 ? parse_number(argv[1], "the port", UINT16_MAX) : 8080);
	must(klo_open(NULL, &task));
	publish_map("counts", COUNTS);
	publish_map("quotas", QUOTAS);
	publish_map("cache", CACHE);
	must(klo_cell_new(task, klo_type_from(task, "cell<int>"), klo_int(0), &quota_second));
	must(klo_publish(task, "quota second", quota_second));

	/* A worker that is killed is replaced; one that gives up ends the server. */
	for (int started = 0; started < WORKERS || (wait(&status) > 0 && WIFSIGNALED(status));
	     started++)
		printf("worker %d\n", start_member(worker, listener));
	return 1;
}
