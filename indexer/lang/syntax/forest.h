#ifndef MARS_FOREST_H
#define MARS_FOREST_H

#include "list.h"
#include "quick.h"

// A forest holds the quick parser's nodes and stacks. Where a text can be read in several ways there are several
// stacks. They share the frames from before they parted, and become one again when they reach the same state.
// A frame then has several links to what lies below it, until a reduction pops it and picks one reading.
//
// Many texts can be read in two ways of equal precedence, and which one tree-sitter picks follows from the order
// in which it does things. So this keeps the order and the bounds of its stack.c.

typedef struct {
  uint32_t node, below; // a link: the node that led here, and the frame that it lies on
  uint32_t more;        // a frame that serves only as this one's next link, or 0
  uint32_t end;
  int32_t precedence; // the sum down the stack
  uint16_t state;
} frame;

// A path is one way to pop the top of a stack.
typedef struct {
  uint32_t frame;  // that it has come down to
  uint32_t cell;   // the first of its nodes, or 0
  uint32_t popped; // not counting extras
} path;

typedef struct { uint32_t node, next; } cell;

typedef struct {
  LIST(quick_node) nodes;
  LIST(uint32_t) children;
  LIST(frame) frames; // frame 0 is the bottom of every stack

  LIST(path) paths, walking;
  LIST(cell) cells;
  LIST(uint32_t) pairs; // of nodes that are still to be compared
} forest;

// forest_push puts a node on a stack, and returns the new top.
static inline uint32_t forest_push(forest *f, uint32_t top, uint32_t node, uint16_t state) {
  const quick_node *n = &f->nodes.items[node];
  frame pushed = {node, top, 0, n->end, f->frames.items[top].precedence + n->precedence, state};
  return APPEND(f->frames, pushed);
}

// forest_join gives a frame the links of another with the same state and end.
void forest_join(forest *f, uint32_t into, uint32_t from);

#define WHOLE_STACK UINT32_MAX

// forest_pop lists in paths every way to pop count nodes, and the extras among and above them.
void forest_pop(forest *f, uint32_t top, unsigned count);

// forest_prefers reports whether node b is a better reading than node a of the same text.
bool forest_prefers(forest *f, uint32_t a, uint32_t b);

#endif
