// SPDX-License-Identifier: MIT
#include <elf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "lib/tracee.h"

#ifdef __x86_64__
#define PC rip
#define SP rsp
#define TRAP 0xccUL /* int3 */
#define TRAP_MASK 0xffUL
#else
#define PC pc
#define SP sp
#define TRAP 0xd4200000UL /* brk #0 */
#define TRAP_MASK 0xffffffffUL
#endif

static void move_registers(int request, pid_t pid, struct user_regs_struct *registers)
{
	ptrace(request, pid, NT_PRSTATUS, &(struct iovec){ registers, sizeof(*registers) });
}

/* Words are aligned, so that none reaches into the next page. */
static u64 word_around(pid_t pid, u64 address)
{
	return ptrace(PTRACE_PEEKTEXT, pid, address & ~7UL, NULL);
}

struct place tracee_place(pid_t pid)
{
	struct user_regs_struct registers = { 0 };

	move_registers(PTRACE_GETREGSET, pid, &registers);
	return (struct place){ registers.PC, registers.SP % 4096, word_around(pid, registers.PC) };
}

int tracee_wait(pid_t pid)
{
	int status;

	if (waitpid(pid, &status, 0) != pid)
		return TRACEE_ENDED;
	if (WIFSTOPPED(status))
		return WSTOPSIG(status);
	return WIFSIGNALED(status) && WTERMSIG(status) == SIGTRAP ? TRACEE_TRAPPED_ELSEWHERE :
								    TRACEE_ENDED;
}

int tracee_step(pid_t pid)
{
	ptrace(PTRACE_SINGLESTEP, pid, NULL, NULL);
	return tracee_wait(pid);
}

int tracee_continue(pid_t pid)
{
	ptrace(PTRACE_CONT, pid, NULL, NULL);
	return tracee_wait(pid);
}

int tracee_run_to(pid_t pid, const struct place *place)
{
	const u64 word = place->pc & ~7UL, shift = place->pc % 8 * 8;
	struct user_regs_struct registers;
	int signal;

	if (word_around(pid, word) != place->code ||
	    ptrace(PTRACE_POKETEXT, pid, word,
		   (place->code & ~(TRAP_MASK << shift)) | TRAP << shift))
		return TRACEE_HAS_OTHER_CODE;
	signal = tracee_continue(pid);
	if (signal != SIGTRAP)
		return signal;
	ptrace(PTRACE_POKETEXT, pid, word, place->code);
	move_registers(PTRACE_GETREGSET, pid, &registers);
	registers.PC = place->pc;
	move_registers(PTRACE_SETREGSET, pid, &registers);
	return signal;
}
