#ifndef MARS_ARENA_H
#define MARS_ARENA_H

#include <stddef.h>

// All that tree-sitter allocates for one file comes from an arena of the calling thread. That is
// quicker than malloc, frees a tree without walking it, and says how much memory a parse holds.

// Makes tree-sitter allocate from arenas, in place of the binding's hooks into Go.
void arena_install(void);

// The bytes that this thread's arena holds.
size_t arena_size(void);

// Frees everything in this thread's arena.
void arena_release(void);

#endif
