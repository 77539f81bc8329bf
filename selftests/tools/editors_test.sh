#!/bin/sh
# SPDX-License-Identifier: MIT
# The grammars for editors know the compiler's words, and tell code from text and comments.
# shellcheck disable=SC2317 # The functions are called through check.
. ../lib/tap.sh

EDITORS=$SOURCE_DIR/user/editors
FRONT=$SOURCE_DIR/user/front

# Each of these two prints every word of a file with its class.
by_vim() {
	cat >"$SCRATCH/words.vim" <<-'END'
		let found = []
		for row in range(1, line('$'))
			let [word, start, end] = matchstrpos(getline(row), '\w\+')
			while start >= 0
				call add(found, word . ' ' . synIDattr(synID(row, start + 1, 1), 'name'))
				let [word, start, end] = matchstrpos(getline(row), '\w\+', end)
			endwhile
		endfor
		call writefile(found, $WORDS)
	END
	WORDS=$SCRATCH/words vim -N -u NONE -i NONE -n -e -s --cmd "let &rtp .= ',$EDITORS/vim'" \
		--cmd 'syntax on' -S "$SCRATCH/words.vim" -c 'q!' "$1" </dev/null &&
		sed 's/ klosure\(Hole\|Block\)$/ /; s/BlockComment/Comment/; s/ klosure\(.*\)/ \L\1/' "$SCRATCH/words"
}

by_textmate() {
	python3 -B editors/textmate.py "$EDITORS/klosure.tmLanguage.json" "$1" |
		sed 's/ constant.numeric.*/ number/; s/ .*\.\(type\|label\)\..*/ \1/; s/ \(meta\|entity\).*/ /; s/\..*//'
}

# classed EDITOR PATTERN WORDS: each word, alone on a line, has such a class.
classed() {
	echo "$3" >"$SCRATCH/words.klo"
	[ "$(echo "$3" | wc -l)" -gt 10 ] && same "$3" "$("$1" "$SCRATCH/words.klo" | sed -En "s/ ($2)$//p")"
}

knows_the_words() {
	classed "$1" 'keyword|constant' "$(sed -n 's/.*X([A-Z]*, "\([a-z]*\)").*/\1/p' "$FRONT/token.h")" &&
		classed "$1" type "$(grep -o '{ "[a-z0-9]*", KLO_KIND' "$FRONT/types.c" | cut -d'"' -f2)"
}

# The parser asks for some words by name. The sample has each where it is a keyword, or else a type.
knows_words_in_place() {
	"$1" editors/sample.klo >"$SCRATCH/classes" || return
	grep -ho '_word[a-z_]*(parser, "[a-z]*"' "$FRONT"/parse/*.c | cut -d'"' -f2 | sort -u |
		grep -vx 'mut\|map\|chan\|task' | while read -r word; do
		grep -qx "$word keyword" "$SCRATCH/classes" || { echo "$word is no keyword" && exit 1; }
	done || return
	same 'comment comment,label label,name ,text string' \
		"$(grep '^\(comment\|text\|name\|label\) ' "$SCRATCH/classes" | sort -u | paste -sd,)" &&
		same 'shared pub type test loop select until after align map' \
			"$(tail -n 12 "$SCRATCH/classes" | sed -n 's/ $//p' | paste -sd' ')" &&
		same '0x1f 2e 3' "$(sed -n 's/ number$//p' "$SCRATCH/classes" | sed -n 2,4p | paste -sd' ')"
}

for editor in vim textmate; do
	check "$editor knows each keyword and type" knows_the_words "by_$editor"
	check "$editor tells keywords from names, and code from text" knows_words_in_place "by_$editor"
done
finish
