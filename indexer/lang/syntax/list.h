#ifndef MARS_LIST_H
#define MARS_LIST_H

#include <stdint.h>

#include "arena.h"

// LIST is a growing array in the arena. Its zero value is empty.
#define LIST(type) struct { type *items; uint32_t len, cap; }

#define RESERVE(list, count) ((list).cap = (count), (list).items = arena_realloc((list).items, (list).cap * sizeof *(list).items))

// APPEND gives the index of the new item. It may move the others.
#define APPEND(list, ...) \
  ((list).len == (list).cap ? RESERVE(list, 2 * (list).cap + 64) : 0, (list).items[(list).len] = (__VA_ARGS__), (list).len++)

#endif
