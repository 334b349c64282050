#include "forest.h"

enum { MAX_LINKS = 8, MAX_PATHS = 64 };

// alike reports whether two links with the same end have nodes that look the same from outside.
static bool alike(const forest *f, const frame *a, const frame *b) {
  const quick_node *x = &f->nodes.items[a->node], *y = &f->nodes.items[b->node];
  return a->node == b->node || (x->symbol == y->symbol && x->start == y->start && x->count == y->count && x->extra == y->extra &&
                                f->frames.items[a->below].end == f->frames.items[b->below].end);
}

static void add_link(forest *f, uint32_t into, frame link) {
  if (link.below == into) return;
  int32_t own = f->nodes.items[link.node].precedence, precedence = f->frames.items[link.below].precedence + own;
  unsigned links = 0;
  uint32_t last = into;
  for (uint32_t at = into; at != 0; last = at, at = f->frames.items[at].more, links++) {
    frame *known = &f->frames.items[at];
    if (!alike(f, known, &link)) continue;
    if (known->below == link.below) {
      if (own > f->nodes.items[known->node].precedence) known->node = link.node, f->frames.items[into].precedence = precedence;
      return;
    }
    const frame *a = &f->frames.items[known->below], *b = &f->frames.items[link.below];
    if (a->state == b->state && a->end == b->end) {
      forest_join(f, known->below, link.below);
      if (precedence > f->frames.items[into].precedence) f->frames.items[into].precedence = precedence;
      return;
    }
  }
  if (links == MAX_LINKS || into == 0) return;
  link.more = 0;
  uint32_t added = APPEND(f->frames, link);
  f->frames.items[last].more = added;
  if (precedence > f->frames.items[into].precedence) f->frames.items[into].precedence = precedence;
}

void forest_join(forest *f, uint32_t into, uint32_t from) {
  for (uint32_t at = from; at != 0; at = f->frames.items[at].more) add_link(f, into, f->frames.items[at]);
}

static inline path follow(forest *f, path p, const frame *link) {
  return (path){link->below, APPEND(f->cells, (cell){link->node, p.cell}), p.popped + !f->nodes.items[link->node].extra};
}

void forest_pop(forest *f, uint32_t top, unsigned count) {
  f->paths.len = f->walking.len = f->cells.len = 0;
  APPEND(f->cells, (cell){0});
  APPEND(f->walking, (path){top, 0, 0});
  while (f->walking.len > 0) { // each round takes every path one step down
    uint32_t kept = 0, round = f->walking.len;
    for (uint32_t i = 0; i < f->walking.len; i++) {
      path p = f->walking.items[i];
      const frame *link = &f->frames.items[p.frame];
      if (i >= round) {
        f->walking.items[kept++] = p;
      } else if (count == WHOLE_STACK ? p.frame == 0 : p.popped == count) {
        APPEND(f->paths, p);
      } else if (p.frame != 0) {
        for (uint32_t at = link->more; at != 0 && f->walking.len - (i - kept) < MAX_PATHS; at = f->frames.items[at].more) {
          APPEND(f->walking, follow(f, p, &f->frames.items[at]));
        }
        f->walking.items[kept++] = follow(f, p, link);
      }
    }
    f->walking.len = kept;
  }
}

bool forest_prefers(forest *f, uint32_t a, uint32_t b) {
  const quick_node *x = &f->nodes.items[a], *y = &f->nodes.items[b];
  if (x->precedence != y->precedence) return y->precedence > x->precedence;
  // Otherwise the first difference decides, for the lower symbol or else for fewer children.
  for (f->pairs.len = 0;;) {
    if (x->symbol != y->symbol) return y->symbol < x->symbol;
    if (x->count != y->count) return y->count < x->count;
    for (uint32_t i = x->count; i > 0 && x != y; i--) {
      APPEND(f->pairs, f->children.items[x->first + i - 1]);
      APPEND(f->pairs, f->children.items[y->first + i - 1]);
    }
    if (f->pairs.len == 0) return false;
    y = &f->nodes.items[f->pairs.items[--f->pairs.len]];
    x = &f->nodes.items[f->pairs.items[--f->pairs.len]];
  }
}
