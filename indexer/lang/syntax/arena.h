#ifndef MARS_ARENA_H
#define MARS_ARENA_H

#include <stddef.h>

// All that a parser allocates for one file comes from an arena of the calling thread. That is
// quicker than malloc, frees a tree without walking it, and says how much memory a parse holds.

// Makes tree-sitter allocate from arenas, in place of the binding's hooks into Go.
void arena_install(void);

// These are malloc, calloc and realloc in this thread's arena.
void *arena_malloc(size_t size);
void *arena_calloc(size_t count, size_t size);
void *arena_realloc(void *p, size_t size);

// The bytes that this thread's arena holds.
size_t arena_size(void);

// Frees everything in this thread's arena.
void arena_release(void);

#endif
