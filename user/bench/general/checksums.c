// SPDX-License-Identifier: MIT
#include <stdint.h>
#include <stdio.h>

#define SIZE 65536

static void fill_crc_table(uint32_t *table)
{
	for (uint32_t n = 0; n < 256; n++) {
		uint32_t c = n;

		for (int bit = 0; bit < 8; bit++)
			c = c & 1 ? 0xedb88320 ^ (c >> 1) : c >> 1;
		table[n] = c;
	}
}

static uint32_t crc32(const uint32_t *table, const uint8_t *data, long size)
{
	uint32_t crc = UINT32_MAX;

	for (long i = 0; i < size; i++)
		crc = table[(crc ^ data[i]) & 0xff] ^ (crc >> 8);
	return ~crc;
}

static uint32_t adler32(const uint8_t *data, long size)
{
	uint32_t a = 1, b = 0;

	for (long i = 0; i < size; i++) {
		a = (a + data[i]) % 65521;
		b = (b + a) % 65521;
	}
	return b << 16 | a;
}

static uint32_t fnv1a(const uint8_t *data, long size)
{
	uint32_t hash = 2166136261;

	for (long i = 0; i < size; i++)
		hash = (hash ^ data[i]) * 16777619;
	return hash;
}

int main(void)
{
	static uint8_t data[SIZE];
	uint32_t table[256], mixed = 0;
	long seed = 1;

	fill_crc_table(table);
	for (long i = 0; i < SIZE; i++) {
		seed = seed * 48271 % 2147483647;
		data[i] = seed % 256;
	}
	for (long round = 0; round < 500; round++) {
		mixed += crc32(table, data, SIZE) ^ adler32(data, SIZE) ^ fnv1a(data, SIZE);
		data[mixed % SIZE] = mixed >> 24;
	}
	printf("%u\n", mixed);
	return 0;
}
