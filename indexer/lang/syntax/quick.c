#include "quick.h"

#include <string.h>

#include "cursor.h"
#include "forest.h"

// Where the tables allow several actions, the parser follows each in a version of its own, and most versions soon
// meet a token that does not fit. Like the forest, it keeps the order and the bounds of tree-sitter's parser.c.
enum { MAX_VERSIONS = 6, MAX_VERSIONS_WITHIN_A_TOKEN = 11, NO_VERSION = MAX_VERSIONS_WITHIN_A_TOKEN };

enum { CACHED_ENTRIES = 1 << 12, TOKENS_BETWEEN_CHECKS = 1024 };

// A state with this for its lexer's state ends an extra of several tokens. It reduces without looking ahead.
#define NO_LOOKAHEAD UINT16_MAX

typedef struct {
  const char *bytes;
  unsigned len;
} scanner_state;

typedef struct {
  uint32_t top;          // a frame
  scanner_state scanner; // after its last external token
  bool ended;
} version;

typedef struct {
  uint32_t start, end;
  uint16_t symbol;
  bool is_keyword, absent;
  scanner_state scanner; // once it is shifted
} token;

typedef struct {
  const TSLanguage *grammar;
  cursor cursor;
  void *scanner;

  forest forest;
  version versions[MAX_VERSIONS_WITHIN_A_TOKEN];
  unsigned version_count;
  uint32_t shared_frames; // later frames belong to the one version that is left

  bool accepted;
  uint32_t root; // the best reading so far of the whole file

  struct { uint32_t key; uint16_t entry; } cache[CACHED_ENTRIES]; // of the small states' entries
} parser;

static inline const frame *top_of(const parser *p, const version *v) { return &p->forest.frames.items[v->top]; }

static inline uint16_t table_entry(parser *p, uint16_t state, uint16_t symbol) {
  if (state < p->grammar->large_state_count) return search_table(p->grammar, state, symbol);
  uint32_t key = (uint32_t)state << 16 | symbol, slot = key * 2654435761u >> 20;
  if (p->cache[slot].key != key) {
    p->cache[slot].key = key;
    p->cache[slot].entry = search_table(p->grammar, state, symbol);
  }
  return p->cache[slot].entry;
}

static bool same_scanner_state(scanner_state a, scanner_state b) {
  return a.len == b.len && (a.bytes == b.bytes || a.len == 0 || memcmp(a.bytes, b.bytes, a.len) == 0);
}

// scan_external asks the grammar's hand-written scanner for a token. An empty one may have to change the scanner's state.
static bool scan_external(parser *p, uint32_t at, uint16_t mode, bool must_advance, token *t) {
  const TSLanguage *g = p->grammar;
  cursor *c = &p->cursor;
  cursor_begin(c, at);
  g->external_scanner.deserialize(p->scanner, t->scanner.bytes, t->scanner.len);
  if (!g->external_scanner.scan(p->scanner, &c->lexer, g->external_scanner.states + g->external_token_count * mode)) return false;
  cursor_finish(c);
  char bytes[MAX_SCANNER_STATE];
  scanner_state after = {bytes, g->external_scanner.serialize(p->scanner, bytes)};
  if (!same_scanner_state(t->scanner, after)) {
    t->scanner = (scanner_state){memcpy(arena_malloc(after.len), bytes, after.len), after.len};
  } else if (must_advance && c->end <= at) {
    return false;
  }
  t->symbol = g->external_scanner.symbol_map[c->lexer.result_symbol], t->start = c->start, t->end = c->end;
  return true;
}

// lex reads the token that follows a version's stack, and reports whether there is one. If the lexers of its
// state find none, those of the error state try: they know every token, and some grammars count on that.
static bool lex(parser *p, const version *v, token *t) {
  const TSLanguage *g = p->grammar;
  cursor *c = &p->cursor;
  uint32_t at = top_of(p, v)->end;
  uint16_t state = top_of(p, v)->state;
  *t = (token){.symbol = END_SYMBOL, .absent = lex_mode(g, state)[0] == NO_LOOKAHEAD, .scanner = v->scanner};
  for (uint16_t as = state;; as = ERROR_STATE) {
    const uint16_t *mode = lex_mode(g, as);
    if (t->absent || (mode[1] && scan_external(p, at, mode[1], as == ERROR_STATE, t))) return true;
    cursor_begin(c, at);
    if (g->lex_fn(&c->lexer, mode[0])) break;
    if (as == ERROR_STATE) return false;
  }
  cursor_finish(c);
  t->symbol = c->lexer.result_symbol, t->start = c->start, t->end = c->end;
  if (t->symbol == g->keyword_capture_token && t->symbol != END_SYMBOL) {
    cursor_begin(c, t->start);
    t->is_keyword = g->keyword_lex_fn(&c->lexer, 0) && c->end == t->end &&
                    (table_entry(p, state, c->lexer.result_symbol) || is_reserved(g, state, c->lexer.result_symbol));
    if (t->is_keyword) t->symbol = c->lexer.result_symbol;
  }
  return true;
}

static inline void shift(parser *p, version *v, TSParseAction action, const token *t) {
  uint32_t leaf = APPEND(p->forest.nodes, (quick_node){t->start, t->end, 0, 0, 0, t->symbol, 0, action.shift.extra});
  v->top = forest_push(&p->forest, v->top, leaf, action.shift.extra ? top_of(p, v)->state : action.shift.state);
  v->scanner = t->scanner;
}

// A reading is a new node, and the extras that followed its last child. They lie after its children.
typedef struct { uint32_t node, extras; } reading;

// add_parent makes a node of the children from first on, which lay on a frame.
static inline reading add_parent(forest *f, TSParseAction action, uint32_t base, uint32_t first) {
  const quick_node *nodes = f->nodes.items;
  const uint32_t *children = f->children.items + first;
  uint32_t popped = f->children.len - first, at = f->frames.items[base].end;
  quick_node parent = {at, at, first, popped, 0, action.reduce.symbol, action.reduce.production_id, false};
  if (popped > 0) {
    while (nodes[children[parent.count - 1]].extra) parent.count--;
    parent.start = nodes[children[0]].start, parent.end = nodes[children[parent.count - 1]].end;
    parent.precedence = action.reduce.dynamic_precedence;
    for (uint32_t i = 0; i < parent.count; i++) parent.precedence += nodes[children[i]].precedence;
  }
  return (reading){APPEND(f->nodes, parent), popped - parent.count};
}

// push_reading returns the top of the stack that a reduction leaves.
static inline uint32_t push_reading(parser *p, uint32_t base, reading r, const token *lookahead) {
  forest *f = &p->forest;
  quick_node *parent = &f->nodes.items[r.node];
  uint16_t state = table_entry(p, f->frames.items[base].state, parent->symbol);
  parent->extra = lookahead->absent && state == f->frames.items[base].state;
  uint32_t top = forest_push(f, base, r.node, state);
  for (uint32_t i = 0; i < r.extras; i++) top = forest_push(f, top, f->children.items[parent->first + parent->count + i], state);
  return top;
}

// reduce_alone is reduce for the only version, if there is only one way to pop its stack. That is nearly always so.
static inline bool reduce_alone(parser *p, version *v, TSParseAction action, const token *lookahead) {
  forest *f = &p->forest;
  const frame *frames = f->frames.items;
  uint32_t base = v->top, popped = 0, first = f->children.len;
  for (unsigned left = action.reduce.child_count; left > 0; base = frames[base].below, popped++) {
    if (frames[base].more || base == 0) return false;
    left -= !f->nodes.items[frames[base].node].extra;
  }
  if ((f->children.len += popped) > f->children.cap) RESERVE(f->children, 2 * f->children.len);
  for (uint32_t at = v->top; popped > 0; at = frames[at].below) f->children.items[first + --popped] = frames[at].node;
  f->frames.len = base < p->shared_frames ? p->shared_frames : base + 1;
  v->top = push_reading(p, base, add_parent(f, action, base, first), lookahead);
  return true;
}

static reading read_path(forest *f, TSParseAction action, path way) {
  uint32_t first = f->children.len;
  for (uint32_t at = way.cell; at != 0; at = f->cells.items[at].next) APPEND(f->children, f->cells.items[at].node);
  return add_parent(f, action, way.frame, first);
}

// merge makes one version stand for another too, if both will do the same with the next token.
static bool merge(parser *p, const version *into, const version *from) {
  const frame *a = top_of(p, into), *b = top_of(p, from);
  if (into->ended || a->state != b->state || a->end != b->end || !same_scanner_state(into->scanner, from->scanner)) return false;
  forest_join(&p->forest, into->top, from->top);
  return true;
}

// reduce adds a version for each frame that popping a version's stack can come down to, and returns the first.
static unsigned reduce(parser *p, const version *v, TSParseAction action, const token *lookahead) {
  forest *f = &p->forest;
  unsigned first = p->version_count;
  forest_pop(f, v->top, action.reduce.child_count);
  const path *paths = f->paths.items;
  for (uint32_t i = 0; i < f->paths.len && p->version_count < MAX_VERSIONS_WITHIN_A_TOKEN; i++) {
    uint32_t base = paths[i].frame, earliest = 0;
    while (paths[earliest].frame != base) earliest++;
    if (earliest < i) continue;
    reading best = read_path(f, action, paths[i]);
    for (uint32_t j = i + 1; j < f->paths.len; j++) {
      if (paths[j].frame != base) continue;
      reading other = read_path(f, action, paths[j]);
      if (forest_prefers(f, best.node, other.node)) best = other;
    }
    version reduced = {push_reading(p, base, best, lookahead), v->scanner, false};
    unsigned twin = 0;
    while (twin < p->version_count && (&p->versions[twin] == v || !merge(p, &p->versions[twin], &reduced))) twin++;
    if (twin == p->version_count) p->versions[p->version_count++] = reduced;
  }
  p->shared_frames = f->frames.len;
  return p->version_count > first ? first : NO_VERSION;
}

static void remove_version(parser *p, unsigned at) {
  p->version_count--;
  memmove(&p->versions[at], &p->versions[at + 1], (p->version_count - at) * sizeof(version));
}

// read_root returns the one node of a finished stack, widened to take in the extras around it and the end of the file.
static uint32_t read_root(forest *f, path way, const token *last) {
  quick_node root = {.first = f->children.len, .start = last->start, .end = last->end};
  for (uint32_t at = way.cell; at != 0; at = f->cells.items[at].next) {
    const quick_node *node = &f->nodes.items[f->cells.items[at].node];
    if (node->extra) {
      APPEND(f->children, f->cells.items[at].node);
      continue;
    }
    root.symbol = node->symbol, root.production = node->production;
    for (uint32_t i = 0; i < node->count; i++) APPEND(f->children, f->children.items[node->first + i]);
  }
  root.count = f->children.len - root.first;
  if (root.count > 0) root.start = f->nodes.items[f->children.items[root.first]].start;
  for (uint32_t i = root.first; i < f->children.len; i++) root.precedence += f->nodes.items[f->children.items[i]].precedence;
  return APPEND(f->nodes, root);
}

static void accept(parser *p, const version *v, const token *last) {
  forest_pop(&p->forest, v->top, WHOLE_STACK);
  for (uint32_t i = 0; i < p->forest.paths.len; i++) {
    uint32_t root = read_root(&p->forest, p->forest.paths.items[i], last);
    if (!p->accepted || forest_prefers(&p->forest, p->root, root)) p->root = root, p->accepted = true;
  }
}

// advance takes a version past its next token, or ends it. Each reduction that it does not go on with leaves another version.
static inline void advance(parser *p, version *v) {
  const TSLanguage *g = p->grammar;
  token t;
  for (bool fits = lex(p, v, &t); fits;) {
    uint16_t state = top_of(p, v)->state;
    const TSParseAction *list = g->parse_actions + table_entry(p, state, t.symbol);
    unsigned count = list->header.count, reduced = NO_VERSION;
    if (count > 0 && list[count].type == SHIFT && list[count].shift.repetition) count--; // that is for parsing after an edit
    if (count == 1 && p->version_count == 1 && list[1].type == REDUCE && reduce_alone(p, v, list[1], &t)) {
      if (t.absent) fits = lex(p, v, &t);
      continue;
    }
    for (unsigned i = 1; i <= count; i++) {
      if (list[i].type == SHIFT) {
        shift(p, v, list[i], &t);
        return;
      }
      if (list[i].type != REDUCE) {
        if (list[i].type == ACCEPT) accept(p, v, &t);
        v->ended = true;
        return;
      }
      unsigned added = reduce(p, v, list[i], &t);
      if (added != NO_VERSION) reduced = added;
    }
    if (reduced != NO_VERSION) {
      *v = p->versions[reduced];
      remove_version(p, reduced);
      if (t.absent) fits = lex(p, v, &t);
    } else { // a keyword may yet serve as a name
      fits = t.is_keyword && !is_reserved(g, state, t.symbol);
      t.symbol = g->keyword_capture_token, t.is_keyword = false;
    }
  }
  v->ended = true;
}

// condense drops the versions that have ended, merges those that it can, and moves those of higher precedence forward.
static void condense(parser *p) {
  for (unsigned i = p->version_count; i > 0; i--) {
    if (p->versions[i - 1].ended) remove_version(p, i - 1);
  }
  for (unsigned i = 1; i < p->version_count; i++) {
    int32_t precedence = top_of(p, &p->versions[i])->precedence;
    for (unsigned j = 0; j < i; j++) {
      version earlier = p->versions[j];
      if (merge(p, &earlier, &p->versions[i])) {
        remove_version(p, i--);
        break;
      }
      if (precedence > top_of(p, &earlier)->precedence) p->versions[j] = p->versions[i], p->versions[i] = earlier;
    }
  }
  if (p->version_count > MAX_VERSIONS) p->version_count = MAX_VERSIONS;
  p->shared_frames = p->forest.frames.len;
}

// run advances the versions in turn, each until it is level with those before it. It reports whether one read the file.
static bool run(parser *p, bool (*past_limit)(void *), void *limits) {
  for (uint32_t furthest = 0, tokens = 0; p->version_count > 0;) {
    for (unsigned i = 0; i < p->version_count; i++) {
      for (version *v = &p->versions[i]; !v->ended;) {
        advance(p, v);
        if (++tokens % TOKENS_BETWEEN_CHECKS == 0 && past_limit(limits)) return false;
        uint32_t end = top_of(p, v)->end;
        if (end > furthest || (i > 0 && end == furthest)) {
          furthest = end;
          break;
        }
      }
    }
    if (p->version_count > 1 || p->versions[0].ended) condense(p);
  }
  return p->accepted;
}

quick_tree quick_parse(const TSLanguage *grammar, const char *src, uint32_t len, bool (*past_limit)(void *), void *limits) {
  if (grammar->abi_version < OLDEST_ABI || grammar->abi_version > NEWEST_ABI) return (quick_tree){0};
  parser *p = arena_calloc(1, sizeof *p);
  p->grammar = grammar;
  cursor_init(&p->cursor, src, len);
  RESERVE(p->forest.nodes, len / 4 * 3 + 64); // enough for most files
  RESERVE(p->forest.children, p->forest.nodes.cap);
  p->versions[p->version_count++].top = APPEND(p->forest.frames, (frame){.state = START_STATE});

  if (grammar->external_scanner.create) p->scanner = grammar->external_scanner.create();
  bool parsed = run(p, past_limit, limits);
  if (grammar->external_scanner.create) grammar->external_scanner.destroy(p->scanner);
  return parsed ? (quick_tree){p->forest.nodes.items, p->forest.children.items, p->root} : (quick_tree){0};
}
