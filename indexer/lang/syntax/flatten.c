#include "flatten.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "list.h"
#include "quick.h"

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

static bool past_limit(void *payload) {
  reading *r = payload;
  return arena_size() > r->memory || thread_cpu_nanos() > r->deadline;
}

// tree-sitter asks too often for the clock to be read each time.
static bool sitter_past_limit(TSParseState *state) {
  reading *r = state->payload;
  return ++r->ticks % 32 == 0 ? past_limit(r) : arena_size() > r->memory;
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

// A flattener is told of each node of a tree as a walk enters and leaves it.
typedef struct {
  flat_tree out;
  const uint8_t *actions;
  uint32_t kinds;
  flat_limits limits;
  const char *src;
  uint32_t len;

  uint32_t parent, depth, nesting;
  uint32_t line, line_end; // the line of the last offset, and the offset of its newline
} flattener;

static uint32_t next_newline(const flattener *f, uint32_t from) {
  const char *found = from < f->len ? memchr(f->src + from, '\n', f->len - from) : NULL;
  return found ? (uint32_t)(found - f->src) : UINT32_MAX;
}

// line_at returns the line of an offset. A walk meets offsets in their order.
static inline uint32_t line_at(flattener *f, uint32_t offset) {
  for (; f->line_end < offset; f->line++) f->line_end = next_newline(f, f->line_end + 1);
  return f->line;
}

static inline void set_end_line(flattener *f, flat_node *node) {
  // A node that takes in its final newline still ends on the line before.
  node->end_line = line_at(f, node->end) - (node->end > node->start && f->src[node->end - 1] == '\n');
}

// enter reports whether the node is kept. If so, the walk must go through its children and then leave it.
static inline bool enter(flattener *f, uint16_t kind, uint16_t field, uint32_t start, uint32_t end) {
  if (f->depth > f->limits.depth) f->out.status = FLAT_TOO_DEEP;
  if (kind >= f->kinds) kind = f->kinds; // ERROR
  switch (kind < f->kinds ? f->actions[kind] : FLAT_KEEP) {
  case FLAT_OPEN:
    if (++f->nesting > f->limits.nesting) f->out.status = FLAT_TOO_NESTED;
    break;
  case FLAT_CLOSE:
    if (f->nesting) f->nesting--;
    break;
  case FLAT_COMMENT: {
    flat_node comment = {.kind = kind, .start = start, .end = end, .line = line_at(f, start)};
    set_end_line(f, &comment);
    push(&f->out.comments, comment);
    break;
  }
  case FLAT_KEEP:
    f->parent = push(&f->out.nodes, (flat_node){kind, field, start, end, line_at(f, start), 0, 0, f->parent});
    f->depth++;
    return true;
  }
  return false;
}

static inline void leave(flattener *f) {
  flat_node *node = &f->out.nodes.items[f->parent];
  set_end_line(f, node);
  node->after = f->out.nodes.len;
  f->parent = node->parent;
  f->depth--;
}

static void walk_sitter(flattener *f, TSNode root) {
  TSTreeCursor cursor = ts_tree_cursor_new(root);
  while (f->out.status == FLAT_OK) {
    TSNode node = ts_tree_cursor_current_node(&cursor);
    if (enter(f, ts_node_symbol(node), ts_tree_cursor_current_field_id(&cursor), ts_node_start_byte(node), ts_node_end_byte(node))) {
      if (ts_tree_cursor_goto_first_child(&cursor)) continue;
      leave(f);
    }
    while (!ts_tree_cursor_goto_next_sibling(&cursor)) {
      if (!ts_tree_cursor_goto_parent(&cursor)) return;
      leave(f);
    }
  }
}

// A step is a node of a quick_tree that is still to be walked, or with no node the end of the current parent.
typedef struct {
  const quick_node *node;
  uint16_t alias, field;
} step;

typedef LIST(step) steps; // the last comes first

// add_children gives field to those of a node's children that have none of their own.
static inline void add_children(steps *todo, const TSLanguage *g, const quick_tree *tree, const quick_node *parent, uint16_t field) {
  if (todo->len + parent->count > todo->cap) RESERVE(*todo, 2 * (todo->len + parent->count));
  todo->len += parent->count;
  for (uint32_t i = 0, place = 0; i < parent->count; i++) {
    step s = {&tree->nodes[tree->children[parent->first + i]], 0, 0};
    if (!s.node->extra) {
      uint16_t own = field_of(g, parent->production, place);
      s.alias = alias_of(g, parent->production, place++), s.field = own ? own : field;
    }
    todo->items[todo->len - 1 - i] = s;
  }
}

// walk_quick shows what tree-sitter's cursor would: a hidden node gives way to its children.
static void walk_quick(flattener *f, const TSLanguage *g, const quick_tree *tree) {
  steps todo = {0};
  const quick_node *root = &tree->nodes[tree->root];
  APPEND(todo, (step){root, root->symbol, 0}); // as its own alias, it is never hidden
  while (todo.len > 0 && f->out.status == FLAT_OK) {
    step s = todo.items[--todo.len];
    if (!s.node) {
      leave(f);
    } else if (!s.alias && !g->symbol_metadata[s.node->symbol].visible) {
      add_children(&todo, g, tree, s.node, s.field);
    } else if (enter(f, g->public_symbol_map[s.alias ? s.alias : s.node->symbol], s.field, s.node->start, s.node->end)) {
      APPEND(todo, (step){0});
      add_children(&todo, g, tree, s.node, 0);
    }
  }
}

static void parse_with_sitter(flattener *f, const void *language, reading *r) {
  void *parser = ts_parser_new();
  if (!ts_parser_set_language(parser, language)) abort(); // a grammar built for another runtime
  void *tree = ts_parser_parse_with_options(parser, NULL, (TSInput){r, read_source, 0, NULL}, (TSParseOptions){r, sitter_past_limit});
  if (tree) {
    TSNode root = ts_tree_root_node(tree);
    f->out.has_error = ts_node_has_error(root);
    walk_sitter(f, root);
  } else {
    f->out.status = arena_size() > r->memory ? FLAT_TOO_BIG : FLAT_TOO_SLOW;
  }
  ts_parser_delete(parser); // a grammar's scanner keeps its state outside the arena
}

flat_tree flat_parse(const void *language, const uint8_t *actions, uint32_t kinds,
                     const char *src, uint32_t len, flat_limits limits, bool try_quick) {
  reading r = {src, len, 0, thread_cpu_nanos() + limits.cpu_nanos, limits.memory};
  flattener f = {.actions = actions, .kinds = kinds, .limits = limits, .src = src, .len = len, .line = 1};
  f.line_end = next_newline(&f, 0);
  push(&f.out.nodes, (flat_node){.kind = kinds + 1, .after = 1}); // the absent node
  quick_tree tree = try_quick ? quick_parse(language, src, len, past_limit, &r) : (quick_tree){0};
  if ((f.out.quick = tree.nodes != NULL)) {
    walk_quick(&f, language, &tree);
  } else {
    arena_release();
    parse_with_sitter(&f, language, &r);
  }
  arena_release();
  return f.out;
}
