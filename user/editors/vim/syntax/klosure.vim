" SPDX-License-Identifier: MIT
" Vim syntax file for Klosure.
if exists("b:current_syntax")
  finish
endif

syntax keyword klosureKeyword as async await break catch const continue else enum extern fn for if
syntax keyword klosureKeyword import in inout let lock match return struct try var while
syntax keyword klosureConstant true false null
syntax keyword klosureType int float i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64
syntax keyword klosureType decimal bool char str handle error
syntax match klosureType /\v<%(map|sorted_map|deque|cache|chan|task|broadcast|subscription)\ze\</
syntax match klosureType /\v<\u\w*\l\w*>/

" These are names, except before what follows here.
syntax match klosureKeyword /\v<%(loop|select)\ze\s*\{/
syntax match klosureKeyword /\v<shared\ze\s+%(let|var)>/
syntax match klosureKeyword /\v<%(pub|type)\ze\s+%(as>|in>)@!\h/
syntax match klosureKeyword /\v<test\ze\s+"/
syntax match klosureKeyword /\v%(<lock>[^{]*)@200<=<until>/
syntax match klosureKeyword /\v<after\ze\(.*\)\s*\=\>/
syntax match klosureKeyword /\v<align\ze\(\d+\)\s*%(pub|struct)>/

syntax match klosureNumber /\v<\d[0-9_]*%(\.\d[0-9_]*)?%([eE][-+]\d)?\w*/
syntax match klosureLabel /\v'\h\w*/
syntax match klosureCharacter /\v'%([^\\']|\\[^xu]|\\x\x\x|\\u\{\x+\})'/
syntax match klosureEscape /\v\\%([ntr0\\"']|x\x\x|u\{\x{1,6}\}|$)/ contained
syntax region klosureString start=/\v%(<b)?"/ end=/"/ contains=klosureEscape,@Spell
syntax region klosureString start=/\<f"/ end=/"/ contains=klosureEscape,klosureBrace,klosureHole,@Spell
syntax region klosureHole matchgroup=klosureEscape start=/{/ end=/\v%(:[^{}|:"]{,14})?\}/ contained contains=@klosureCode
syntax match klosureBrace /{{\|}}/ contained
syntax region klosureBlock start=/{/ end=/}/ contained contains=@klosureCode
syntax cluster klosureCode contains=klosureKeyword,klosureConstant,klosureType,klosureNumber,klosureCharacter,klosureString,klosureBlock

syntax match klosureComment "//.*\|\%^#!.*" contains=@Spell
syntax region klosureBlockComment start="/\*" end="\*/" contains=klosureBlockComment,@Spell

" A string may span lines, so nothing but the start of the file is a safe place to begin.
syntax sync fromstart

highlight default link klosureKeyword Keyword
highlight default link klosureConstant Constant
highlight default link klosureType Type
highlight default link klosureNumber Number
highlight default link klosureLabel Label
highlight default link klosureCharacter Character
highlight default link klosureString String
highlight default link klosureEscape SpecialChar
highlight default link klosureBrace SpecialChar
highlight default link klosureComment Comment
highlight default link klosureBlockComment Comment

let b:current_syntax = "klosure"
