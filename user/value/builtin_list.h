/* SPDX-License-Identifier: MIT */
/*
 * Every operation that an engine leaves to the runtime: BUILTIN(ID, function, operands, flags).
 *
 * All have one signature:
 *
 *	struct builtin_result function(struct klo_task *task, const struct klo_type *type,
 *				       u64 a, u64 b, u64 c);
 *
 * Operands are in slot form and borrowed: the caller keeps them alive and rooted. @type is the type
 * of the first operand, or with TYPED_BY_RESULT that of the result. The result is { u64 value;
 * s64 status; }, and the caller owns the value. The status is 0, or negative with the task's error
 * set. With OPTIONAL the call gives a T?: the status is 1 for null, and otherwise the value is the
 * bare T. With CHANGES the first operand is a struct place * (see place.h).
 *
 * The order of the rows means nothing. Whatever the compiler needs to know of a built-in is one of
 * the flags of builtin.h.
 */

/* Any value */
BUILTIN(EQUAL, builtin_equal, 2, 0)
BUILTIN(COMPARE, builtin_compare, 2, PURE) /* of keys: an int below, at or above 0 */
BUILTIN(LENGTH, builtin_length, 1, PURE)   /* str, array, container: the first u64 */
BUILTIN(TO_STR, builtin_to_str, 1, 0)

/* Numbers; the functions of a float take and give the operand's type */
BUILTIN(POW, builtin_pow, 2, PURE)
BUILTIN(FLOAT_REM, builtin_float_rem, 2, PURE)
BUILTIN(EXP, builtin_exp, 1, PURE)
BUILTIN(LOG, builtin_log, 1, PURE)
BUILTIN(SIN, builtin_sin, 1, PURE)
BUILTIN(COS, builtin_cos, 1, PURE)
BUILTIN(SQRT, builtin_sqrt, 1, PURE)
BUILTIN(FLOOR, builtin_floor, 1, PURE)
BUILTIN(CEIL, builtin_ceil, 1, PURE)
BUILTIN(ROUND, builtin_round, 1, PURE)
BUILTIN(PARSE_INT, builtin_parse_int, 1, OPTIONAL)
BUILTIN(PARSE_RADIX, builtin_parse_radix, 2, OPTIONAL)
BUILTIN(PARSE_FLOAT, builtin_parse_float, 1, OPTIONAL)
BUILTIN(PARSE_DECIMAL, builtin_parse_decimal, 1, OPTIONAL)
BUILTIN(FORMAT_RADIX, builtin_format_radix, 2, 0) /* an integer, and the letter of its format */
BUILTIN(SAME_BITS, builtin_same_bits, 1, PURE)	  /* between a float and an integer of its width */
BUILTIN(DECIMAL_ADD, builtin_decimal_add, 2, 0)
BUILTIN(DECIMAL_SUB, builtin_decimal_sub, 2, 0)
BUILTIN(DECIMAL_MUL, builtin_decimal_mul, 2, 0)
BUILTIN(DECIMAL_DIV, builtin_decimal_div, 2, 0)
BUILTIN(DECIMAL_REM, builtin_decimal_rem, 2, 0)
BUILTIN(DECIMAL_NEG, builtin_decimal_neg, 1, 0)
BUILTIN(DECIMAL_ABS, builtin_decimal_abs, 1, 0)
BUILTIN(DECIMAL_FLOOR, builtin_decimal_floor, 1, 0)
BUILTIN(DECIMAL_CEIL, builtin_decimal_ceil, 1, 0)
BUILTIN(DECIMAL_ROUND, builtin_decimal_round, 1, 0) /* half to even */
BUILTIN(TO_DECIMAL, builtin_to_decimal, 1, 0)
BUILTIN(FROM_DECIMAL, builtin_from_decimal, 1, TYPED_BY_RESULT)

/* Strings; their length is read in line */
BUILTIN(STR_JOIN_TWO, builtin_str_join_two, 2, 0)
BUILTIN(STR_APPEND, builtin_str_append, 2, CHANGES)
BUILTIN(STR_CHARS, builtin_str_chars, 1, TYPED_BY_RESULT)
BUILTIN(STR_SPLIT, builtin_str_split, 2, TYPED_BY_RESULT)
BUILTIN(STR_WORDS, builtin_str_words, 1, TYPED_BY_RESULT)
BUILTIN(STR_TRIM, builtin_str_trim, 1, 0)
BUILTIN(STR_LOWER, builtin_str_lower, 1, 0)
BUILTIN(STR_UPPER, builtin_str_upper, 1, 0)
BUILTIN(STR_CONTAINS, builtin_str_contains, 2, PURE)
BUILTIN(STR_STARTS_WITH, builtin_str_starts_with, 2, PURE)
BUILTIN(STR_SLICE, builtin_str_slice, 3, 0)
BUILTIN(STR_JOIN, builtin_str_join, 2, 0)
BUILTIN(STR_APPEND_CHAR, builtin_str_append_char, 2, CHANGES)
BUILTIN(STR_FIND, builtin_str_find, 2, OPTIONAL)
BUILTIN(STR_FIND_FROM, builtin_str_find_from, 3, OPTIONAL)
BUILTIN(STR_ENDS_WITH, builtin_str_ends_with, 2, PURE)
BUILTIN(STR_REPLACE, builtin_str_replace, 3, 0)
BUILTIN(STR_REPEAT, builtin_str_repeat, 2, 0)
BUILTIN(STR_LINES, builtin_str_lines, 1, TYPED_BY_RESULT)
BUILTIN(STR_BYTE, builtin_str_byte, 2, 0)
/* For `for`: the character at an offset where one starts, and the offset of the next. */
BUILTIN(STR_CHAR_AT, builtin_str_char_at, 2, PURE)
BUILTIN(STR_CHAR_END, builtin_str_char_end, 2, PURE)
BUILTIN(STR_BYTES, builtin_str_bytes, 1, TYPED_BY_RESULT)
BUILTIN(FROM_UTF8, builtin_from_utf8, 1, OPTIONAL)
BUILTIN(CHAR_IS_LETTER, builtin_char_is_letter, 1, PURE)
BUILTIN(CHAR_IS_SPACE, builtin_char_is_space, 1, PURE)

/* Arrays; their length and elements are read in line */
BUILTIN(ARRAY_WITH_ROOM, builtin_array_with_room, 1, TYPED_BY_RESULT) /* empty, of a capacity */
BUILTIN(ARRAY_REPEAT, builtin_array_repeat, 2, TYPED_BY_RESULT)	      /* element, count */
BUILTIN(ARRAY_SLICE, builtin_array_slice, 3, 0)
BUILTIN(ARRAY_CONTAINS, builtin_array_contains, 2, 0)
BUILTIN(ARRAY_PUSH, builtin_array_push, 2, CHANGES)
BUILTIN(ARRAY_POP, builtin_array_pop, 1, CHANGES | OPTIONAL)
BUILTIN(ARRAY_REVERSE, builtin_array_reverse, 1, CHANGES)
BUILTIN(ARRAY_SORT, builtin_array_sort, 1, CHANGES)
BUILTIN(ARRAY_INSERT, builtin_array_insert, 3, CHANGES)
BUILTIN(ARRAY_REMOVE, builtin_array_remove, 2, CHANGES)
BUILTIN(ARRAY_SWAP, builtin_array_swap, 3, CHANGES)
BUILTIN(ARRAY_RESERVE, builtin_array_reserve, 2, CHANGES)
BUILTIN(ARRAY_EXTEND, builtin_array_extend, 2, CHANGES)
BUILTIN(ARRAY_CLEAR, builtin_array_clear, 1, CHANGES)

/* Containers; their length is read in line. Which of these one has follows from its traits. */
BUILTIN(CONTAINER_NEW, builtin_container_new, 0, TYPED_BY_RESULT)
BUILTIN(CONTAINER_BOUNDED, builtin_container_bounded, 1, TYPED_BY_RESULT) /* its size in bytes */
BUILTIN(CONTAINER_HAS, builtin_container_has, 2, PURE)
BUILTIN(CONTAINER_GET, builtin_container_get, 2, OPTIONAL)
/* The same two where entries expire, and finding one counts as a use of it. */
BUILTIN(CONTAINER_HAS_NOW, builtin_container_has, 2, EXTERNAL)
BUILTIN(CONTAINER_GET_NOW, builtin_container_get, 2, EXTERNAL | OPTIONAL)
BUILTIN(CONTAINER_INSERT, builtin_container_insert, 3, CHANGES)
BUILTIN(CONTAINER_ENSURE, builtin_container_ensure, 3, CHANGES) /* inserts if the key is missing */
BUILTIN(CONTAINER_PUT, builtin_container_put, 3, EXTERNAL | CHANGES) /* { key, ms }, value */
BUILTIN(CONTAINER_REMOVE, builtin_container_remove, 2, CHANGES | OPTIONAL)
BUILTIN(CONTAINER_CLEAR, builtin_container_clear, 1, CHANGES)
BUILTIN(CONTAINER_PUSH, builtin_container_push, 2, CHANGES)
BUILTIN(CONTAINER_PUSH_FRONT, builtin_container_push_front, 2, CHANGES)
BUILTIN(CONTAINER_POP, builtin_container_pop, 1, CHANGES | OPTIONAL)
BUILTIN(CONTAINER_POP_FRONT, builtin_container_pop_front, 1, CHANGES | OPTIONAL)
BUILTIN(CONTAINER_FIRST_KEY, builtin_container_first_key, 1, OPTIONAL)
BUILTIN(CONTAINER_LAST_KEY, builtin_container_last_key, 1, OPTIONAL)
BUILTIN(CONTAINER_FLOOR_KEY, builtin_container_floor_key, 2, OPTIONAL)
BUILTIN(CONTAINER_CEILING_KEY, builtin_container_ceiling_key, 2, OPTIONAL)
BUILTIN(CONTAINER_KEYS, builtin_container_keys, 1, TYPED_BY_RESULT)
BUILTIN(CONTAINER_VALUES, builtin_container_values, 1, TYPED_BY_RESULT) /* in the keys' order */
/* For `for`. The last three take the positions at which a walk starts and stops; see cursor.h. */
BUILTIN(CONTAINER_POSITION, builtin_container_position, 2, PURE) /* of a key */
BUILTIN(CONTAINER_EDGE, builtin_container_edge, 3, PURE)
BUILTIN(CONTAINER_KEYS_BETWEEN, builtin_container_keys_between, 3, TYPED_BY_RESULT)
BUILTIN(CONTAINER_VALUES_BETWEEN, builtin_container_values_between, 3, TYPED_BY_RESULT)

/* Channels */
BUILTIN(CHAN_NEW, builtin_chan_new, 1, EXTERNAL | TRANSFERS | TYPED_BY_RESULT)
BUILTIN(CHAN_SEND, builtin_chan_send, 2, EXTERNAL | SENDS | WAITS)
BUILTIN(CHAN_TRY_SEND, builtin_chan_try_send, 2, EXTERNAL | SENDS)
BUILTIN(CHAN_SEND_TIMEOUT, builtin_chan_send_timeout, 3, EXTERNAL | SENDS | WAITS)
BUILTIN(CHAN_RECV, builtin_chan_recv, 1, EXTERNAL | TRANSFERS | WAITS | OPTIONAL)
BUILTIN(CHAN_TRY_RECV, builtin_chan_try_recv, 1, EXTERNAL | TRANSFERS | OPTIONAL)
BUILTIN(CHAN_RECV_TIMEOUT, builtin_chan_recv_timeout, 2, EXTERNAL | TRANSFERS | WAITS | OPTIONAL)
BUILTIN(CHAN_CLOSE, builtin_chan_close, 1, EXTERNAL | TRANSFERS)
BUILTIN(CHAN_LENGTH, builtin_chan_length, 1, EXTERNAL | TRANSFERS)
BUILTIN(CHAN_IS_CLOSED, builtin_chan_is_closed, 1, EXTERNAL | TRANSFERS)
BUILTIN(ATTEMPTS, builtin_attempts, 0, EXTERNAL)

/* Broadcasts and subscriptions */
BUILTIN(BROADCAST_NEW, builtin_broadcast_new, 1, EXTERNAL | TRANSFERS | TYPED_BY_RESULT)
BUILTIN(BROADCAST_NEW_LOSSY, builtin_broadcast_new_lossy, 2, EXTERNAL | TRANSFERS | TYPED_BY_RESULT)
BUILTIN(BROADCAST_SEND, builtin_broadcast_send, 2, EXTERNAL | SENDS | WAITS)
BUILTIN(BROADCAST_TRY_SEND, builtin_broadcast_try_send, 2, EXTERNAL | SENDS)
BUILTIN(BROADCAST_SEND_TIMEOUT, builtin_broadcast_send_timeout, 3, EXTERNAL | SENDS | WAITS)
BUILTIN(BROADCAST_CLOSE, builtin_broadcast_close, 1, EXTERNAL | TRANSFERS)
BUILTIN(BROADCAST_IS_CLOSED, builtin_broadcast_is_closed, 1, EXTERNAL | TRANSFERS)
BUILTIN(SUBSCRIBE, builtin_subscribe, 1, EXTERNAL | TRANSFERS | TYPED_BY_RESULT)
BUILTIN(DEPARTURES, builtin_departures, 0, EXTERNAL | TRANSFERS | TYPED_BY_RESULT)
BUILTIN(SUBSCRIPTION_RECV, builtin_subscription_recv, 1, EXTERNAL | TRANSFERS | WAITS | OPTIONAL)
BUILTIN(SUBSCRIPTION_TRY_RECV, builtin_subscription_try_recv, 1, EXTERNAL | TRANSFERS | OPTIONAL)
BUILTIN(SUBSCRIPTION_RECV_TIMEOUT, builtin_subscription_recv_timeout, 2,
	EXTERNAL | TRANSFERS | WAITS | OPTIONAL)
BUILTIN(SUBSCRIPTION_MISSED, builtin_subscription_missed, 1, EXTERNAL)

/* `select` and `until`; see run/waiting/select.c. The selector is the last operand. */
BUILTIN(SELECT_NEW, builtin_select_new, 1, EXTERNAL) /* of so many arms */
BUILTIN(SELECT_ADD_RECV, builtin_select_add_recv, 2, EXTERNAL | TRANSFERS)
BUILTIN(SELECT_ADD_SEND, builtin_select_add_send, 2, EXTERNAL | TRANSFERS)
BUILTIN(SELECT_ADD_AWAIT, builtin_select_add_await, 2, EXTERNAL | TRANSFERS)
BUILTIN(SELECT_ADD_LOCK, builtin_select_add_lock, 1, EXTERNAL)
BUILTIN(SELECT_ADD_AFTER, builtin_select_add_after, 2, EXTERNAL)
BUILTIN(SELECT_NEXT, builtin_select_next, 1, EXTERNAL | WAITS) /* the arm to try */
BUILTIN(SELECT_RECV, builtin_select_recv, 2, EXTERNAL | TRANSFERS | OPTIONAL)
BUILTIN(SELECT_RECEIVED, builtin_select_received, 1, EXTERNAL) /* did that happen? */
BUILTIN(SELECT_SEND, builtin_select_send, 2, EXTERNAL | SENDS) /* with no selector */
BUILTIN(SELECT_JOIN, builtin_select_join, 2, EXTERNAL)	       /* takes a cell, if that is quick */
BUILTIN(SELECT_TESTED, builtin_select_tested, 2, EXTERNAL)     /* passes on the test's value */
BUILTIN(UNTIL_LOOK, builtin_until_look, 0, EXTERNAL)
BUILTIN(UNTIL_TESTED, builtin_until_tested, 2, EXTERNAL)
BUILTIN(UNTIL_MISSED, builtin_until_missed, 1, EXTERNAL) /* gives a selector */

/* Tasks and names */
BUILTIN(SPAWN, builtin_spawn, 1, EXTERNAL | SENDS | TYPED_BY_RESULT)
BUILTIN(SUBMIT, builtin_submit, 1, EXTERNAL | SENDS | TYPED_BY_RESULT)
BUILTIN(AWAIT, builtin_await, 1, EXTERNAL | TRANSFERS | WAITS)
BUILTIN(CANCEL, builtin_cancel, 1, EXTERNAL | TRANSFERS)
BUILTIN(DONE, builtin_done, 1, EXTERNAL | TRANSFERS)
BUILTIN(PUBLISH, builtin_publish, 2, EXTERNAL | SENDS) /* value, name */
BUILTIN(LOOKUP, builtin_lookup, 1, EXTERNAL | TRANSFERS | TYPED_BY_RESULT)
BUILTIN(FIND_NAME, builtin_find_name, 1, EXTERNAL | TRANSFERS | TYPED_BY_RESULT | OPTIONAL)
/* Each takes a value and a name, and gives what the name then has. The second publishes a cell. */
BUILTIN(PUBLISH_ONCE, builtin_publish_once, 2, EXTERNAL | SENDS)
BUILTIN(PUBLISH_CELL, builtin_publish_cell, 2, EXTERNAL | SENDS | TYPED_BY_RESULT)
BUILTIN(NAMES, builtin_names, 0, EXTERNAL | TYPED_BY_RESULT)
BUILTIN(UNPUBLISH, builtin_unpublish, 1, EXTERNAL | TRANSFERS)
BUILTIN(GC, builtin_gc, 0, EXTERNAL | WAITS)

/* Solid values; see heap/type.h. The first two serve machine code alone. */
BUILTIN(SOLID_NEW, builtin_solid_new, 0, TYPED_BY_RESULT) /* its bytes are not cleared */
BUILTIN(SOLID_STORE, builtin_solid_store, 2, CHANGES)	  /* over one that lies in line */
BUILTIN(FIXED_REPEAT, builtin_fixed_repeat, 1, TYPED_BY_RESULT)
BUILTIN(FIXED_FROM_ARRAY, builtin_fixed_from_array, 1, TYPED_BY_RESULT)
BUILTIN(FIXED_TO_ARRAY, builtin_fixed_to_array, 2, TYPED_BY_RESULT) /* it, and its length */

/* Errors */
BUILTIN(FAIL, builtin_fail, 1, EXTERNAL | NO_RETURN)		 /* message */
BUILTIN(FAIL_RANGE, builtin_fail_range, 1, EXTERNAL | NO_RETURN) /* the same for `out_of_range` */
BUILTIN(FAIL_UNEQUAL, builtin_fail_unequal, 3, EXTERNAL | NO_RETURN) /* two values, message */
BUILTIN(FAIL_AGAIN, builtin_fail_again, 1, EXTERNAL | NO_RETURN)     /* a caught error */
/* Takes the task's error, and fails if that may not be caught. */
BUILTIN(CATCH, builtin_catch, 0, EXTERNAL | TYPED_BY_RESULT)

/* The process */
BUILTIN(PRINT, builtin_print, 1, EXTERNAL) /* a str; adds the line end */
BUILTIN(EPRINT, builtin_eprint, 1, EXTERNAL)
BUILTIN(READ_LINE, builtin_read_line, 0, EXTERNAL | WAITS | OPTIONAL)
BUILTIN(WRITE, builtin_write, 1, EXTERNAL)
BUILTIN(READ_BYTES, builtin_read_bytes, 1, EXTERNAL | WAITS | TYPED_BY_RESULT)
BUILTIN(READ_FILE, builtin_read_file, 1, EXTERNAL | WAITS | TYPED_BY_RESULT)
BUILTIN(WRITE_FILE, builtin_write_file, 2, EXTERNAL | WAITS)
BUILTIN(ENV, builtin_env, 1, EXTERNAL | OPTIONAL)
BUILTIN(ARGS, builtin_args, 0, EXTERNAL | TYPED_BY_RESULT)
BUILTIN(EXIT, builtin_exit, 1, EXTERNAL | NO_RETURN)
BUILTIN(NOW_NS, builtin_now_ns, 0, EXTERNAL)
BUILTIN(WALL_NS, builtin_wall_ns, 0, EXTERNAL)
BUILTIN(SLEEP_MS, builtin_sleep_ms, 1, EXTERNAL | WAITS)
BUILTIN(PID, builtin_pid, 0, EXTERNAL)
BUILTIN(PIN_CPU, builtin_pin_cpu, 1, EXTERNAL)
BUILTIN(RANDOM, builtin_random, 1, EXTERNAL)
BUILTIN(RANDOM_FLOAT, builtin_random_float, 0, EXTERNAL)
BUILTIN(REAL_TIME, builtin_real_time, 0, EXTERNAL | WAITS)
