// SPDX-License-Identifier: MIT
/*
 * An nginx module that gives each request to a published closure:
 *
 *	fn(client: str, path: str) -> (int, str)
 *
 * The result is a status and a body. With the status 0, nginx goes on as if the module were not
 * there. The name is looked up for each request, so publishing another closure takes effect at once.
 * docs/nginx.md describes the directives.
 */
#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>

#include <klosure.h>

#define SIGNATURE "fn(str, str) -> (int, str)"
#define DEFAULT_TIMEOUT_MS 1000
#define NS_PER_MS 1000000ULL

struct main_settings {
	ngx_str_t run;
};

struct location_settings {
	ngx_str_t closure;
	ngx_msec_t timeout;
};

extern ngx_module_t ngx_http_klosure_module;

/* A worker has one thread. The master never joins, so that it forks nothing of the run. */
static struct klo_task *task;
static const struct klo_type *signature;

static void leave_run(ngx_cycle_t *cycle __attribute__((__unused__)))
{
	klo_detach(task);
	task = NULL;
}

/* At a worker's first request, so nginx may start before the run exists. */
static int join_run(ngx_http_request_t *request)
{
	const struct main_settings *settings =
		ngx_http_get_module_main_conf(request, ngx_http_klosure_module);
	const struct klo_options options = { .name = (const char *)settings->run.data,
					     .mode = KLO_JOIN };
	const int err = klo_open(&options, &task);

	if (err)
		return err;
	signature = klo_type_from(task, SIGNATURE);
	return klo_use_engine(task, KLO_ENGINE_AUTO);
}

/* The message may quote a request, and so is escaped as nginx's access log would. */
static ngx_int_t fail(ngx_http_request_t *request, ngx_int_t status)
{
	u_char *message = (u_char *)klo_error_message(task);
	const size_t length = ngx_min(ngx_strlen(message), NGX_MAX_ERROR_STR);
	ngx_str_t shown = { .len = length + ngx_escape_json(NULL, message, length) };

	shown.data = ngx_pnalloc(request->pool, shown.len);
	if (shown.data) {
		ngx_escape_json(shown.data, message, length);
		ngx_log_error(NGX_LOG_ERR, request->connection->log, 0, "klosure: %V", &shown);
	}
	return status;
}

/* nginx may still be sending the body after the worker has left the run, so it gets a copy. */
static ngx_int_t send_reply(ngx_http_request_t *request, int64_t status, struct klo_value body)
{
	ngx_http_complex_value_t text = { 0 };
	const void *bytes;
	ngx_int_t result;

	text.value.len = klo_view(task, body, &bytes);
	/* Without a body of its own, an error gets nginx's page, or what error_page says. */
	if (!text.value.len && status >= NGX_HTTP_BAD_REQUEST)
		return status;
	/* A redirection's body becomes its Location, in which a line end would start another header. */
	if (status / 100 == 3 && strcspn(bytes, "\r\n") != text.value.len) {
		klo_fail(task, "the address of a redirection holds a line end or a NUL");
		return fail(request, NGX_HTTP_INTERNAL_SERVER_ERROR);
	}
	text.value.data = ngx_pnalloc(request->pool, text.value.len);
	if (!text.value.data)
		return NGX_HTTP_INTERNAL_SERVER_ERROR;
	ngx_memcpy(text.value.data, bytes, text.value.len);
	result = ngx_http_send_response(request, status, NULL, &text);
	ngx_http_finalize_request(request, result);
	return NGX_DONE;
}

static ngx_int_t obey(ngx_http_request_t *request, struct klo_value answer)
{
	struct klo_value status, body;
	ngx_int_t result;

	if (klo_get(task, answer, klo_int(0), &status))
		return fail(request, NGX_HTTP_INTERNAL_SERVER_ERROR);
	if (!klo_as_int(status))
		return NGX_DECLINED;
	if (klo_as_int(status) < NGX_HTTP_OK || klo_as_int(status) > 599) {
		klo_fail(task, "%ld is no final status of HTTP", klo_as_int(status));
		return fail(request, NGX_HTTP_INTERNAL_SERVER_ERROR);
	}
	if (klo_get(task, answer, klo_int(1), &body))
		return fail(request, NGX_HTTP_INTERNAL_SERVER_ERROR);
	result = send_reply(request, klo_as_int(status), body);
	klo_release(task, body);
	return result;
}

static struct klo_value text_of(ngx_str_t text)
{
	return klo_text((const char *)text.data, text.len);
}

/*
 * index, try_files and error_page start a request's phases again, and it must count only once. They
 * also clear a module's context, so the mark is an entry among the request's clean-ups.
 */
static bool mark_seen(ngx_http_request_t *request)
{
	ngx_pool_cleanup_t *mark = ngx_pool_cleanup_add(request->pool, 0);

	if (mark)
		mark->data = &ngx_http_klosure_module;
	return mark;
}

static bool was_seen(const ngx_http_request_t *request)
{
	const ngx_pool_cleanup_t *mark = request->pool->cleanup;

	while (mark && mark->data != &ngx_http_klosure_module)
		mark = mark->next;
	return mark;
}

static ngx_int_t handle_request(ngx_http_request_t *request)
{
	const struct location_settings *settings =
		ngx_http_get_module_loc_conf(request, ngx_http_klosure_module);
	const struct klo_value args[] = { text_of(request->connection->addr_text),
					  text_of(request->uri) };
	struct klo_value closure, answer;
	ngx_int_t result;
	int err;

	if (!settings->closure.len || request != request->main || was_seen(request))
		return NGX_DECLINED;
	if (!mark_seen(request))
		return NGX_HTTP_INTERNAL_SERVER_ERROR;
	if ((!task && join_run(request)) ||
	    klo_lookup(task, (const char *)settings->closure.data, signature, &closure))
		return fail(request, NGX_HTTP_SERVICE_UNAVAILABLE);
	err = klo_call_timed(task, closure, args, 2, &answer, settings->timeout * NS_PER_MS);
	/* The call refuses a path that is not UTF-8. */
	result = !err		? obey(request, answer) :
		 err == -EINVAL ? fail(request, NGX_HTTP_BAD_REQUEST) :
				  fail(request, NGX_HTTP_INTERNAL_SERVER_ERROR);
	if (!err)
		klo_release(task, answer);
	klo_release(task, closure);
	return result;
}

/* This phase follows nginx's access checks, so a cached page is shown only to whom they admit. */
static ngx_int_t add_handler(ngx_conf_t *conf)
{
	ngx_http_core_main_conf_t *core =
		ngx_http_conf_get_module_main_conf(conf, ngx_http_core_module);
	ngx_http_handler_pt *handler =
		ngx_array_push(&core->phases[NGX_HTTP_PRECONTENT_PHASE].handlers);

	if (!handler)
		return NGX_ERROR;
	*handler = handle_request;
	return NGX_OK;
}

static void *new_main_settings(ngx_conf_t *conf)
{
	return ngx_pcalloc(conf->pool, sizeof(struct main_settings));
}

static void *new_location_settings(ngx_conf_t *conf)
{
	struct location_settings *settings = ngx_pcalloc(conf->pool, sizeof(*settings));

	if (settings)
		settings->timeout = NGX_CONF_UNSET_MSEC;
	return settings;
}

static char *merge_location_settings(ngx_conf_t *conf, void *parent, void *child)
{
	const struct main_settings *main =
		ngx_http_conf_get_module_main_conf(conf, ngx_http_klosure_module);
	const struct location_settings *outer = parent;
	struct location_settings *settings = child;

	ngx_conf_merge_str_value(settings->closure, outer->closure, "");
	ngx_conf_merge_msec_value(settings->timeout, outer->timeout, DEFAULT_TIMEOUT_MS);
	if (!settings->closure.len || main->run.len)
		return NGX_CONF_OK;
	ngx_conf_log_error(NGX_LOG_EMERG, conf, 0, "\"klosure\" needs \"klosure_run\"");
	return NGX_CONF_ERROR;
}

#define ANY_LEVEL (NGX_HTTP_MAIN_CONF | NGX_HTTP_SRV_CONF | NGX_HTTP_LOC_CONF)

/* nginx ends each word of its configuration with a NUL, so these serve as C strings. */
static ngx_command_t directives[] = {
	{ ngx_string("klosure_run"), NGX_HTTP_MAIN_CONF | NGX_CONF_TAKE1, ngx_conf_set_str_slot,
	  NGX_HTTP_MAIN_CONF_OFFSET, offsetof(struct main_settings, run), NULL },
	{ ngx_string("klosure"), ANY_LEVEL | NGX_CONF_TAKE1, ngx_conf_set_str_slot,
	  NGX_HTTP_LOC_CONF_OFFSET, offsetof(struct location_settings, closure), NULL },
	{ ngx_string("klosure_timeout"), ANY_LEVEL | NGX_CONF_TAKE1, ngx_conf_set_msec_slot,
	  NGX_HTTP_LOC_CONF_OFFSET, offsetof(struct location_settings, timeout), NULL },
	ngx_null_command,
};

static ngx_http_module_t http_module = {
	.postconfiguration = add_handler,
	.create_main_conf = new_main_settings,
	.create_loc_conf = new_location_settings,
	.merge_loc_conf = merge_location_settings,
};

ngx_module_t ngx_http_klosure_module = {
	NGX_MODULE_V1,		 .ctx = &http_module,	    .commands = directives,
	.type = NGX_HTTP_MODULE, .exit_process = leave_run,
};
