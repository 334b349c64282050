#include "flatten.h"

#include <stdlib.h>
#include <time.h>

#include "arena.h"

// The runtime is linked in by go-tree-sitter, whose headers cgo cannot reach from another
// module. These declarations match its tree_sitter/api.h at v0.25.
typedef struct { uint32_t row, column; } TSPoint;
typedef struct { uint32_t context[4]; const void *id, *tree; } TSNode;
typedef struct { const void *tree, *id; uint32_t context[3]; } TSTreeCursor;
typedef struct { void *payload; uint32_t offset; bool has_error; } TSParseState;
typedef struct { void *payload; bool (*progress)(TSParseState *); } TSParseOptions;
typedef struct {
  void *payload;
  const char *(*read)(void *, uint32_t, TSPoint, uint32_t *);
  int encoding;
  void *decode;
} TSInput;

void *ts_parser_new(void);
void ts_parser_delete(void *);
bool ts_parser_set_language(void *, const void *);
void *ts_parser_parse_with_options(void *, const void *, TSInput, TSParseOptions);
TSNode ts_tree_root_node(const void *);
uint16_t ts_node_symbol(TSNode);
uint32_t ts_node_start_byte(TSNode);
uint32_t ts_node_end_byte(TSNode);
TSPoint ts_node_start_point(TSNode);
TSPoint ts_node_end_point(TSNode);
bool ts_node_has_error(TSNode);
TSTreeCursor ts_tree_cursor_new(TSNode);
TSNode ts_tree_cursor_current_node(const TSTreeCursor *);
uint16_t ts_tree_cursor_current_field_id(const TSTreeCursor *);
bool ts_tree_cursor_goto_first_child(TSTreeCursor *);
bool ts_tree_cursor_goto_next_sibling(TSTreeCursor *);
bool ts_tree_cursor_goto_parent(TSTreeCursor *);

typedef struct {
  const char *src;
  uint32_t len, ticks;
  int64_t deadline;
  size_t memory;
} reading;

// The limit is on CPU time, so that a busy host skips no file that an idle one would index.
static int64_t thread_cpu_nanos(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static const char *read_source(void *payload, uint32_t offset, TSPoint point, uint32_t *count) {
  (void)point;
  reading *r = payload;
  *count = offset < r->len ? r->len - offset : 0;
  return *count ? r->src + offset : "";
}

static bool past_limit(TSParseState *state) {
  reading *r = state->payload;
  return arena_size() > r->memory || (++r->ticks % 32 == 0 && thread_cpu_nanos() > r->deadline);
}

static uint32_t push(flat_list *list, flat_node node) {
  if (list->len == list->cap) {
    list->cap = list->cap ? list->cap * 2 : 256;
    list->items = realloc(list->items, (size_t)list->cap * sizeof node);
    if (!list->items) abort();
  }
  list->items[list->len] = node;
  return list->len++;
}

static flat_node describe(TSNode node, uint16_t kind, uint16_t field, uint32_t parent) {
  TSPoint start = ts_node_start_point(node), end = ts_node_end_point(node);
  // A node that takes in its final newline still ends on the line before.
  uint32_t end_line = end.column == 0 && end.row > start.row ? end.row : end.row + 1;
  return (flat_node){kind, field, ts_node_start_byte(node), ts_node_end_byte(node),
                     start.row + 1, end_line, 0, parent};
}

static flat_status walk(TSTreeCursor *cursor, const uint8_t *actions, uint32_t kinds,
                        flat_limits limits, flat_tree *out) {
  uint32_t parent = push(&out->nodes, (flat_node){.kind = kinds + 1, .after = 1});
  uint32_t depth = 0, nesting = 0;
  for (;;) {
    TSNode node = ts_tree_cursor_current_node(cursor);
    uint16_t kind = ts_node_symbol(node);
    if (kind >= kinds) kind = kinds; // ERROR
    switch (kind < kinds ? actions[kind] : FLAT_KEEP) {
    case FLAT_OPEN:
      if (++nesting > limits.nesting) return FLAT_TOO_NESTED;
      break;
    case FLAT_CLOSE:
      if (nesting) nesting--;
      break;
    case FLAT_COMMENT:
      push(&out->comments, describe(node, kind, 0, 0));
      break;
    case FLAT_KEEP: {
      uint32_t at = push(&out->nodes, describe(node, kind, ts_tree_cursor_current_field_id(cursor), parent));
      if (ts_tree_cursor_goto_first_child(cursor)) {
        if (++depth > limits.depth) return FLAT_TOO_DEEP;
        parent = at;
        continue;
      }
      out->nodes.items[at].after = at + 1;
    }
    }
    while (!ts_tree_cursor_goto_next_sibling(cursor)) {
      if (!ts_tree_cursor_goto_parent(cursor)) return FLAT_OK;
      out->nodes.items[parent].after = out->nodes.len;
      parent = out->nodes.items[parent].parent;
      depth--;
    }
  }
}

flat_tree flat_parse(const void *language, const uint8_t *actions, uint32_t kinds,
                     const char *src, uint32_t len, flat_limits limits) {
  flat_tree out = {0};
  reading r = {src, len, 0, thread_cpu_nanos() + limits.cpu_nanos, limits.memory};
  void *parser = ts_parser_new();
  if (!ts_parser_set_language(parser, language)) abort(); // a grammar built for another runtime
  void *tree = ts_parser_parse_with_options(parser, NULL, (TSInput){&r, read_source, 0, NULL},
                                            (TSParseOptions){&r, past_limit});
  if (tree) {
    TSNode root = ts_tree_root_node(tree);
    TSTreeCursor cursor = ts_tree_cursor_new(root);
    out.has_error = ts_node_has_error(root);
    out.status = walk(&cursor, actions, kinds, limits, &out);
  } else {
    out.status = arena_size() > limits.memory ? FLAT_TOO_BIG : FLAT_TOO_SLOW;
  }
  ts_parser_delete(parser); // a grammar's scanner keeps its state outside the arena
  arena_release();
  return out;
}
