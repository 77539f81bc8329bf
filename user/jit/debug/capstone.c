// SPDX-License-Identifier: MIT
/*
 * Capstone, loaded when it is first needed. Relocating its tables would otherwise cost every user of
 * the shared library a millisecond and over a megabyte. build.mk puts these in place of its functions.
 */
#include <capstone.h>
#include <dlfcn.h>

#define STRING(text) #text
#define LIBRARY(major) "libcapstone.so." STRING(major)

/* Once opened it stays loaded, so this finds it again. */
static void *find(const char *name)
{
	void *library = dlopen(LIBRARY(CS_API_MAJOR), RTLD_NOW | RTLD_NODELETE);
	void *function = library ? dlsym(library, name) : NULL;

	if (library)
		dlclose(library);
	return function;
}

#define REAL(function) ((__typeof__(&function))find(#function))

extern __typeof__(cs_open) capstone_open;
extern __typeof__(cs_strerror) capstone_strerror;
extern __typeof__(cs_close) capstone_close;
extern __typeof__(cs_malloc) capstone_malloc;
extern __typeof__(cs_free) capstone_free;
extern __typeof__(cs_disasm_iter) capstone_disasm_iter;

cs_err capstone_open(cs_arch arch, cs_mode mode, csh *handle)
{
	return REAL(cs_open) ? REAL(cs_open)(arch, mode, handle) : CS_ERR_VERSION;
}

const char *capstone_strerror(cs_err err)
{
	return REAL(cs_strerror) ? REAL(cs_strerror)(err) :
				   LIBRARY(CS_API_MAJOR) " is not installed";
}

cs_err capstone_close(csh *handle)
{
	return REAL(cs_close)(handle);
}

cs_insn *capstone_malloc(csh handle)
{
	return REAL(cs_malloc)(handle);
}

void capstone_free(cs_insn *instructions, size_t count)
{
	REAL(cs_free)(instructions, count);
}

bool capstone_disasm_iter(csh handle, const uint8_t **code, size_t *size, uint64_t *address,
			  cs_insn *instruction)
{
	return REAL(cs_disasm_iter)(handle, code, size, address, instruction);
}
