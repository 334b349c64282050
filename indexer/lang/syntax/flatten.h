#ifndef MARS_FLATTEN_H
#define MARS_FLATTEN_H

#include <stdbool.h>
#include <stdint.h>

// One node of a tree in pre-order. Its layout is that of entry in node.go.
typedef struct {
  uint16_t kind, field;
  uint32_t start, end, line, end_line;
  uint32_t after; // index of the first node outside this one's subtree
  uint32_t parent;
} flat_node;

typedef struct {
  flat_node *items;
  uint32_t len, cap;
} flat_list;

// What the walk does with each kind of node.
enum { FLAT_KEEP, FLAT_DROP, FLAT_OPEN, FLAT_CLOSE, FLAT_COMMENT };

typedef enum { FLAT_OK, FLAT_TOO_SLOW, FLAT_TOO_BIG, FLAT_TOO_NESTED, FLAT_TOO_DEEP } flat_status;

typedef struct {
  uint32_t nesting, depth;
  int64_t cpu_nanos;
  uint64_t memory;
} flat_limits;

typedef struct {
  flat_list nodes, comments;
  flat_status status;
  bool has_error;
  bool quick; // the quick parser made it
} flat_tree;

// actions has one entry for each of the language's kinds. The caller frees both lists.
flat_tree flat_parse(const void *language, const uint8_t *actions, uint32_t kinds,
                     const char *src, uint32_t len, flat_limits limits, bool try_quick);

#endif
