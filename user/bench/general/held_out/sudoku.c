// SPDX-License-Identifier: MIT
#include <stdio.h>

struct board {
	long cells[81], rows[9], columns[9], boxes[9];
};

static void toggle(struct board *board, long at, long digit)
{
	long bit = 1L << digit;

	board->rows[at / 9] ^= bit;
	board->columns[at % 9] ^= bit;
	board->boxes[at / 27 * 3 + at % 9 / 3] ^= bit;
}

static long solutions(struct board *board, long at)
{
	long used, count = 0;

	while (at < 81 && board->cells[at])
		at++;
	if (at == 81)
		return 1;
	used = board->rows[at / 9] | board->columns[at % 9] |
	       board->boxes[at / 27 * 3 + at % 9 / 3];
	for (long digit = 1; digit <= 9; digit++) {
		if (used & 1L << digit)
			continue;
		board->cells[at] = digit;
		toggle(board, at, digit);
		count += solutions(board, at + 1);
		toggle(board, at, digit);
	}
	board->cells[at] = 0;
	return count;
}

int main(void)
{
	long seed = 1, total = 0;

	for (long puzzle = 0; puzzle < 3000; puzzle++) {
		struct board board = { 0 };

		for (long at = 0; at < 81; at++) {
			seed = seed * 48271 % 2147483647;
			if ((at * 7 + puzzle) % 4 != 0 && seed % 100 >= 20)
				continue;
			board.cells[at] = (at / 9 * 3 + at / 27 + at + puzzle) % 9 + 1;
			toggle(&board, at, board.cells[at]);
		}
		total += solutions(&board, 0);
	}
	printf("%ld\n", total);
	return 0;
}
