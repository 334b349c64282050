#include "arena.h"

#include <stdlib.h>
#include <string.h>

void ts_set_allocator(void *(*)(size_t), void *(*)(size_t, size_t), void *(*)(void *, size_t), void (*)(void *));

// Each allocation follows a word that holds its size. Small ones are cut from chunks and reused by
// size; a large one is a block of its own. tree-sitter needs no more than a word's alignment.
enum { WORD = sizeof(size_t), MAX_SMALL = 512, CHUNK = 60 * 1024 };

typedef struct block {
  struct block *next, **link;
  size_t size;
} block;

static _Thread_local struct {
  block *blocks;
  char *next;
  size_t left, size;
  void *freed[MAX_SMALL / WORD + 1];
} arena;

static void *new_block(size_t size) {
  block *b = malloc(sizeof *b + size);
  if (!b) abort();
  *b = (block){arena.blocks, &arena.blocks, size};
  if (b->next) b->next->link = &b->next;
  arena.blocks = b;
  arena.size += size;
  return b + 1;
}

static size_t size_of(void *p) { return ((size_t *)p)[-1]; }

void *arena_malloc(size_t size) {
  if (size > MAX_SMALL) return new_block(size);
  size = size ? (size + WORD - 1) / WORD * WORD : WORD;
  void **reused = arena.freed[size / WORD];
  if (reused) {
    arena.freed[size / WORD] = *reused;
    return reused;
  }
  if (arena.left < WORD + size) {
    arena.next = new_block(CHUNK);
    arena.left = CHUNK;
  }
  size_t *header = (size_t *)arena.next;
  *header = size;
  arena.next += WORD + size;
  arena.left -= WORD + size;
  return header + 1;
}

static void arena_free(void *p) {
  if (!p) return;
  size_t size = size_of(p);
  if (size <= MAX_SMALL) {
    *(void **)p = arena.freed[size / WORD];
    arena.freed[size / WORD] = p;
    return;
  }
  block *b = (block *)p - 1;
  *b->link = b->next;
  if (b->next) b->next->link = b->link;
  arena.size -= size;
  free(b);
}

void *arena_calloc(size_t count, size_t size) { return memset(arena_malloc(count * size), 0, count * size); }

void *arena_realloc(void *p, size_t size) {
  if (p && size <= size_of(p)) return p;
  void *grown = arena_malloc(size);
  if (p) memcpy(grown, p, size_of(p));
  arena_free(p);
  return grown;
}

void arena_install(void) { ts_set_allocator(arena_malloc, arena_calloc, arena_realloc, arena_free); }

size_t arena_size(void) { return arena.size; }

void arena_release(void) {
  for (block *b = arena.blocks, *next; b; b = next) {
    next = b->next;
    free(b);
  }
  memset(&arena, 0, sizeof arena);
}
