#ifndef MARS_CURSOR_H
#define MARS_CURSOR_H

#include "grammar.h"

// A cursor hands the characters of a source to a grammar's lexers, as tree-sitter's own does. It
// counts no rows or columns: that is left until the tree is flattened.
typedef struct {
  TSLexer lexer; // first, so that the lexers' pointer to it is one to the cursor
  const uint8_t *src;
  uint32_t len;
  uint32_t at, next;   // the offsets of the lookahead and of the character after it
  uint32_t start, end; // of the token
} cursor;

void cursor_init(cursor *c, const char *src, uint32_t len);

// cursor_begin starts a token at an offset.
void cursor_begin(cursor *c, uint32_t at);

// cursor_finish settles the start and end of the token that a lexer found.
void cursor_finish(cursor *c);

#endif
