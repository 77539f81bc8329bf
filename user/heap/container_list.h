/* SPDX-License-Identifier: MIT */
/*
 * Every container that is a tree: CONTAINER(ID, name, example, traits).
 *
 * A row gives the form TYPE_<ID> to the kind KLO_KIND_<ID>. Programs spell the type and make an
 * empty one with the name. The traits, from enum container_trait, decide which methods it has and
 * which of its operations <name>_ops must fill in; see value/container.h.
 */
CONTAINER(MAP, map, "map<str, int>", CONTAINER_KEYED | CONTAINER_STABLE)
CONTAINER(SORTED_MAP, sorted_map, "sorted_map<int, str>",
	  CONTAINER_KEYED | CONTAINER_STABLE | CONTAINER_ORDERED)
CONTAINER(DEQUE, deque, "deque<int>", CONTAINER_SEQUENCE | CONTAINER_STABLE)
CONTAINER(CACHE, cache, "cache<str, int>", CONTAINER_KEYED | CONTAINER_EVICTS)
