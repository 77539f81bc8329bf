// SPDX-License-Identifier: MIT
/*
 * GDB's JIT interface: a list of object files in memory, and a function on which it keeps a
 * breakpoint. Each unit is always listed, so that attaching later and core dumps work too.
 */
#include <elf.h>
#include <stdlib.h>

#include "jit/debug/debugger.h"

enum gdb_action {
	GDB_NO_ACTION,
	GDB_REGISTER,
	GDB_UNREGISTER
};

struct gdb_entry {
	struct gdb_entry *next, *previous;
	const void *object;
	u64 size;
};

struct gdb_descriptor {
	u32 version;
	u32 action;
	struct gdb_entry *relevant, *first;
};

/* GDB looks for both names in each library. Weak, since a static host may have another JIT. */
#define FOR_GDB __attribute__((__weak__, __visibility__("protected")))

extern struct gdb_descriptor __jit_debug_descriptor;
void __jit_debug_register_code(void);

FOR_GDB struct gdb_descriptor __jit_debug_descriptor = { .version = 1 };

FOR_GDB noinline void __jit_debug_register_code(void)
{
	__asm__ volatile("" ::: "memory");
}

enum section {
	NO_SECTION,
	TEXT,
	EH_FRAME,
	STRINGS,
	SYMBOLS,
	SECTIONS
};

struct gdb_object {
	struct gdb_entry entry;
	Elf64_Ehdr header;
	Elf64_Shdr sections[SECTIONS];
	Elf64_Sym symbols[]; /* then the frame information, then the strings */
};

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_list(void)
{
	pthread_mutex_lock(&list_lock);
}

static void unlock_list(void)
{
	pthread_mutex_unlock(&list_lock);
}

static void guard_forks(void)
{
	pthread_atfork(lock_list, unlock_list, unlock_list);
}

static void announce(enum gdb_action action, struct gdb_entry *entry)
{
	__jit_debug_descriptor.action = action;
	__jit_debug_descriptor.relevant = entry;
	__jit_debug_register_code();
}

static const char *const section_names[SECTIONS] = { "", ".text", ".eh_frame", ".strtab",
						     ".symtab" };

static size_t strings_size(const struct jit_batch *batch)
{
	size_t size = 0;

	for (u32 i = 0; i < SECTIONS; i++)
		size += strlen(section_names[i]) + 1;
	vec_for_each(function, &batch->functions)
		size += strlen(function->name) + 1;
	return size;
}

static u32 add_string(struct gdb_object *object, const char *string)
{
	Elf64_Shdr *strings = &object->sections[STRINGS];
	u32 offset = strings->sh_size;

	strings->sh_size += strlen(string) + 1;
	memcpy((char *)&object->header + strings->sh_offset + offset, string,
	       strings->sh_size - offset);
	return offset;
}

static void fill_sections(struct gdb_object *object, const struct jit_batch *batch,
			  const struct jit_unit *unit)
{
	Elf64_Shdr *sections = object->sections;

	sections[TEXT] = (Elf64_Shdr){ .sh_type = SHT_NOBITS,
				       .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
				       .sh_addr = (uintptr_t)unit->code,
				       .sh_size = unit->size };
	sections[SYMBOLS] =
		(Elf64_Shdr){ .sh_type = SHT_SYMTAB,
			      .sh_offset = sizeof(object->header) + sizeof(object->sections),
			      .sh_size = (batch->functions.count + 1) * sizeof(Elf64_Sym),
			      .sh_link = STRINGS,
			      .sh_info = batch->functions.count + 1,
			      .sh_entsize = sizeof(Elf64_Sym) };
	sections[EH_FRAME] =
		(Elf64_Shdr){ .sh_type = SHT_PROGBITS,
			      .sh_offset = sections[SYMBOLS].sh_offset + sections[SYMBOLS].sh_size,
			      .sh_size = batch->frame_info.count };
	sections[STRINGS] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					  .sh_offset = sections[EH_FRAME].sh_offset +
						       sections[EH_FRAME].sh_size };
	for (u32 i = 0; i < SECTIONS; i++)
		sections[i].sh_name = add_string(object, section_names[i]);
	memcpy((char *)&object->header + sections[EH_FRAME].sh_offset, batch->frame_info.items,
	       batch->frame_info.count);
	/* Local, so that a script's function never hides one of the host's. */
	for (u32 i = 0; i < batch->functions.count; i++) {
		const struct batch_function *function = &batch->functions.items[i];

		object->symbols[i + 1] = (Elf64_Sym){ .st_name = add_string(object, function->name),
						      .st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC),
						      .st_shndx = TEXT,
						      .st_value = function->offset,
						      .st_size = function->code_size };
	}
}

void gdb_add_unit(const struct jit_batch *batch, struct jit_unit *unit)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	size_t size = sizeof(struct gdb_object) + (batch->functions.count + 1) * sizeof(Elf64_Sym) +
		      batch->frame_info.count + strings_size(batch);
	struct gdb_object *object = calloc(1, size);
	struct gdb_entry *entry;

	if (!object)
		return;
	object->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_REL,
		.e_machine = batch->jit->target->elf_machine,
		.e_version = EV_CURRENT,
		.e_shoff = sizeof(object->header),
		.e_ehsize = sizeof(object->header),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = SECTIONS,
		.e_shstrndx = STRINGS,
	};
	fill_sections(object, batch, unit);
	entry = unit->gdb_entry = &object->entry;
	entry->object = &object->header;
	entry->size = size - sizeof(*entry);

	pthread_once(&once, guard_forks);
	lock_list();
	entry->next = __jit_debug_descriptor.first;
	if (entry->next)
		entry->next->previous = entry;
	__jit_debug_descriptor.first = entry;
	announce(GDB_REGISTER, entry);
	unlock_list();
}

void gdb_remove_unit(struct jit_unit *unit)
{
	struct gdb_entry *entry = unit->gdb_entry;

	if (!entry)
		return;
	lock_list();
	*(entry->previous ? &entry->previous->next : &__jit_debug_descriptor.first) = entry->next;
	if (entry->next)
		entry->next->previous = entry->previous;
	announce(GDB_UNREGISTER, entry);
	unlock_list();
	free(container_of(entry, struct gdb_object, entry));
}
