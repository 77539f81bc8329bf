// SPDX-License-Identifier: MIT
/*
 * Passes 4 MB frames through three processes with no copy: a camera fills each, a filter changes it
 * in place, and a display checks it.
 *
 *	cc frames.c $(pkg-config --cflags --libs klosure)
 */
#include <string.h>

#include "example.h"

#define FRAMES 100
#define FRAME_BYTES (4 << 20)

/* The heap has one address in every process, so the camera can write down where the frame was. */
struct frame {
	const void *origin;
	unsigned char pixels[FRAME_BYTES - sizeof(void *)];
};

static void camera(int count)
{
	const struct klo_type *bytes = klo_type_from(task, "[u8]");
	struct klo_value out = must_find("raw", "chan<[u8]>"), buffer;
	struct frame *frame;

	for (int i = 0; i < count; i++) {
		must(klo_buffer_new(task, bytes, sizeof(*frame), &buffer, (void **)&frame));
		frame->origin = frame;
		memset(frame->pixels, i, sizeof(frame->pixels));
		must(klo_send(task, out, buffer, KLO_FOREVER));
	}
}

static void filter(int count)
{
	struct klo_value in = must_find("raw", "chan<[u8]>"), out = must_find("done", "chan<[u8]>");
	struct klo_value buffer;
	struct frame *frame;

	for (int i = 0; i < count; i++) {
		must(klo_recv(task, in, &buffer, KLO_FOREVER));
		must(klo_edit(task, &buffer, (void **)&frame));
		for (size_t at = 0; at < sizeof(frame->pixels); at++)
			frame->pixels[at] ^= 0xff;
		must(klo_send(task, out, buffer, KLO_FOREVER));
	}
}

static void display(int count)
{
	struct klo_value in = must_find("done", "chan<[u8]>"), buffer;
	const struct frame *frame;
	int right = 0, copied = 0;

	for (int i = 0; i < count; i++) {
		must(klo_recv(task, in, &buffer, KLO_FOREVER));
		must(klo_view(task, buffer, (const void **)&frame));
		right += frame->pixels[0] == (unsigned char)~i &&
			 !memcmp(frame->pixels, frame->pixels + 1, sizeof(frame->pixels) - 1);
		copied += frame->origin != frame;
		klo_release(task, buffer);
	}
	printf("%d of %d frames right, %d copied\n", right, count, copied);
}

static void publish_channel(const char *name)
{
	struct klo_value channel;

	must(klo_channel_new(task, klo_type_from(task, "chan<[u8]>"), 2, &channel));
	must(klo_publish(task, name, channel));
	klo_release(task, channel);
}

int main(void)
{
	must(klo_open(NULL, &task));
	publish_channel("raw");
	publish_channel("done");
	start_member(camera, FRAMES);
	start_member(filter, FRAMES);
	display(FRAMES);
	wait_for_members();
	klo_detach(task);
	return 0;
}
