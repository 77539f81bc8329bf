#!/bin/sh
# SPDX-License-Identifier: MIT
. ../lib/tap.sh
. ./spin.sh

in_turn="-DIN_TURN=1 -DTASKS=3 -DDEATHS=2 -DRESTARTS=0"

check "two blocks race for a message; one dies, and so does its recoverer" holds mail.pml -DMESSAGES=1
# shellcheck disable=SC2086 # It is a list of options.
if [ "${KLOSURE_TEST_FULL:-}" = 1 ]; then
	check "the same with two messages" holds mail.pml
	check "an undo and a death" holds mail.pml -DUNDOS=1 -DRESTARTS=0
	check "two deaths" holds mail.pml -DDEATHS=2 -DRESTARTS=0
	check "one task at a time keeps the order" holds mail.pml $in_turn
	check "needs the wait for a recovery" refuted "$wrong" mail.pml $in_turn \
		-DBROKEN_NO_WAIT_FOR_RECOVERY
	check "needs a name in the head for a returned message" refuted "$wrong" mail.pml $in_turn \
		-DBROKEN_NO_NAME_IN_HEAD
	check "needs to tell whether a send was made" refuted "$wrong" mail.pml -DBROKEN_DELIVER_AGAIN
	check "needs to tell whether a message was returned" refuted "$wrong" mail.pml \
		-DMESSAGES=1 -DBROKEN_RETURN_AGAIN
	check "needs a look at the letters" refuted "$wrong" mail.pml -DBROKEN_NO_LOOK_AT_LETTERS
	check "needs a second look for returns" refuted "$wrong" mail.pml -DMESSAGES=1 \
		-DBROKEN_NO_SECOND_LOOK
fi
check "needs a word to the last receiver" refuted "$wrong" mail.pml -DRESTARTS=0 \
	-DBROKEN_NO_WORD_TO_RECEIVER
check "needs a word to the last sender" refuted "$wrong" mail.pml -DRESTARTS=0 \
	-DBROKEN_NO_WORD_TO_SENDER
finish
