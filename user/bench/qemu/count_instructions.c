// SPDX-License-Identifier: MIT
/*
 * A QEMU plugin that logs how many instructions the guest executed. The count is not atomic, so
 * it is exact only while one thread runs.
 */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Version 1 of the plugin interface, whose header Debian does not ship. */
struct qemu_plugin_tb;
#define QEMU_PLUGIN_INLINE_ADD_U64 0
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
					   void (*translated)(uint64_t, struct qemu_plugin_tb *));
void qemu_plugin_register_vcpu_tb_exec_inline(struct qemu_plugin_tb *block, int operation,
					      void *counter, uint64_t amount);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*exiting)(uint64_t, void *), void *data);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);
void qemu_plugin_outs(const char *text);

int qemu_plugin_version = 1;

static uint64_t executed;

static void count_block(uint64_t id __attribute__((unused)), struct qemu_plugin_tb *block)
{
	qemu_plugin_register_vcpu_tb_exec_inline(block, QEMU_PLUGIN_INLINE_ADD_U64, &executed,
						 qemu_plugin_tb_n_insns(block));
}

static void report(uint64_t id __attribute__((unused)), void *count)
{
	char line[32];

	snprintf(line, sizeof(line), "%lu\n", *(uint64_t *)count);
	qemu_plugin_outs(line);
}

int qemu_plugin_install(uint64_t id)
{
	qemu_plugin_register_vcpu_tb_trans_cb(id, count_block);
	qemu_plugin_register_atexit_cb(id, report, &executed);
	return 0;
}
