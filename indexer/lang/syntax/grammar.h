#ifndef MARS_GRAMMAR_H
#define MARS_GRAMMAR_H

#include <stdbool.h>
#include <stdint.h>

// The tables and functions of a generated grammar. This is tree-sitter's versioned interface between
// a grammar and a runtime (tree_sitter/parser.h), whose header cgo cannot reach from another module.
enum { OLDEST_ABI = 14, RESERVED_WORDS_ABI = 15, NEWEST_ABI = 15 };

enum { END_SYMBOL = 0, ERROR_STATE = 0, START_STATE = 1, MAX_SCANNER_STATE = 1024 };

typedef struct TSLexer TSLexer;
struct TSLexer {
  int32_t lookahead;
  uint16_t result_symbol;
  void (*advance)(TSLexer *, bool skip);
  void (*mark_end)(TSLexer *);
  uint32_t (*get_column)(TSLexer *);
  bool (*is_at_included_range_start)(const TSLexer *);
  bool (*eof)(const TSLexer *);
  void (*log)(const TSLexer *, const char *, ...);
};

enum { SHIFT, REDUCE, ACCEPT, RECOVER };

// A list of actions is a header, and then as many actions as that counts.
typedef union {
  struct { uint8_t count; bool reusable; } header;
  uint8_t type;
  struct { uint8_t type; uint16_t state; bool extra, repetition; } shift;
  struct { uint8_t type, child_count; uint16_t symbol; int16_t dynamic_precedence; uint16_t production_id; } reduce;
} TSParseAction;

typedef struct { uint16_t index, length; } TSMapSlice;
typedef struct { uint16_t field_id; uint8_t child_index; bool inherited; } TSFieldMapEntry;
typedef struct { bool visible, named, supertype; } TSSymbolMetadata;

typedef struct {
  uint32_t abi_version, symbol_count, alias_count, token_count, external_token_count;
  uint32_t state_count, large_state_count, production_id_count, field_count;
  uint16_t max_alias_sequence_length;
  const uint16_t *parse_table, *small_parse_table;
  const uint32_t *small_parse_table_map;
  const TSParseAction *parse_actions;
  const char *const *symbol_names, *const *field_names;
  const TSMapSlice *field_map_slices;
  const TSFieldMapEntry *field_map_entries;
  const TSSymbolMetadata *symbol_metadata;
  const uint16_t *public_symbol_map, *alias_map, *alias_sequences;
  // For each state: the lexer's state, the external scanner's and, from RESERVED_WORDS_ABI on, a set of reserved words.
  const uint16_t *lex_modes;
  bool (*lex_fn)(TSLexer *, uint16_t state);
  bool (*keyword_lex_fn)(TSLexer *, uint16_t state);
  uint16_t keyword_capture_token;
  struct {
    const bool *states;
    const uint16_t *symbol_map;
    void *(*create)(void);
    void (*destroy)(void *);
    bool (*scan)(void *, TSLexer *, const bool *valid_symbols);
    unsigned (*serialize)(void *, char *);
    void (*deserialize)(void *, const char *, unsigned);
  } external_scanner;
  const uint16_t *primary_state_ids;
  // These exist from RESERVED_WORDS_ABI on.
  const char *name;
  const uint16_t *reserved_words;
  uint16_t max_reserved_word_set_size;
} TSLanguage;

// lex_mode returns a state's entry in lex_modes.
static inline const uint16_t *lex_mode(const TSLanguage *g, uint16_t state) {
  return g->lex_modes + state * (g->abi_version < RESERVED_WORDS_ABI ? 2 : 3);
}

// is_reserved reports whether a keyword cannot be a name in a state.
static inline bool is_reserved(const TSLanguage *g, uint16_t state, uint16_t keyword) {
  if (g->abi_version < RESERVED_WORDS_ABI || !lex_mode(g, state)[2]) return false;
  const uint16_t *words = g->reserved_words + lex_mode(g, state)[2] * g->max_reserved_word_set_size;
  for (unsigned i = 0; i < g->max_reserved_word_set_size && words[i]; i++) {
    if (words[i] == keyword) return true;
  }
  return false;
}

// alias_of returns the symbol under which a production shows one of its children, or 0.
static inline uint16_t alias_of(const TSLanguage *g, uint16_t production, unsigned child) {
  return production ? g->alias_sequences[production * g->max_alias_sequence_length + child] : 0;
}

// field_of returns the field that a production itself gives one of its children, or 0.
static inline uint16_t field_of(const TSLanguage *g, uint16_t production, unsigned child) {
  if (!g->field_count) return 0;
  TSMapSlice slice = g->field_map_slices[production];
  for (const TSFieldMapEntry *e = g->field_map_entries + slice.index, *end = e + slice.length; e < end; e++) {
    if (!e->inherited && e->child_index == child) return e->field_id;
  }
  return 0;
}

// search_table returns the parse table's entry: for a token the index of its actions, and for a rule the next state.
// It is 0 where the symbol does not fit. Most states are "small": they list their symbols in groups that share an entry.
static inline uint16_t search_table(const TSLanguage *g, uint16_t state, uint16_t symbol) {
  if (state < g->large_state_count) return g->parse_table[state * g->symbol_count + symbol];
  const uint16_t *data = g->small_parse_table + g->small_parse_table_map[state - g->large_state_count];
  for (unsigned groups = *data++; groups > 0; groups--) {
    uint16_t entry = *data++;
    for (unsigned symbols = *data++; symbols > 0; symbols--) {
      if (*data++ == symbol) return entry;
    }
  }
  return 0;
}

#endif
