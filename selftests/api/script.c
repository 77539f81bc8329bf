// SPDX-License-Identifier: MIT
/* Apart from host.c, so that only the tests that need the compiler link it. */
#include <err.h>

#include "api/host.h"

struct klo_value scripted(const char *source, const char *name)
{
	struct klo_value closure = klo_null();
	struct klo_script *script;
	struct klo_module *module;

	if (klo_compile("test.klo", source, strlen(source), &script))
		errx(1, "%s", klo_error_message(NULL));
	must(klo_load(task, script, &module));
	klo_script_free(script);
	if (must(klo_main(task, module)))
		errx(1, "the script failed: %s", source);
	if (name)
		must(klo_export(task, module, name, &closure));
	klo_module_release(task, module);
	return closure;
}
