# SPDX-License-Identifier: GPL-2.0
obj-m := klosure.o
klosure-y := $(addprefix kmod/,command.o domain.o hooks.o lend.o main.o member.o post.o queue.o \
	ring.o status.o wait.o)
ccflags-y := -I$(src)/uapi -I$(src)/kmod
