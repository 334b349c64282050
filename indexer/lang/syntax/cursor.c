#include "cursor.h"

enum { NOT_UTF8 = -1, BYTE_ORDER_MARK = 0xFEFF };

#define UNMARKED UINT32_MAX

// decode_wide reads a character of several bytes. A byte that starts none is NOT_UTF8 by itself.
static void decode_wide(cursor *c) {
  static const int32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  const uint8_t *bytes = c->src + c->at;
  uint32_t size = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
  c->lexer.lookahead = NOT_UTF8;
  if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || size > c->len - c->at) return;
  int32_t point = bytes[0] & (0x7F >> size);
  for (uint32_t i = 1; i < size; i++) {
    if ((bytes[i] & 0xC0) != 0x80) return;
    point = point << 6 | (bytes[i] & 0x3F);
  }
  if (point < least[size] || point > 0x10FFFF || (point >= 0xD800 && point <= 0xDFFF)) return;
  c->lexer.lookahead = point;
  c->next = c->at + size;
}

static inline void move_to(cursor *c, uint32_t at) {
  c->at = at;
  c->next = at + (at < c->len);
  c->lexer.lookahead = at < c->len ? c->src[at] : 0;
  if (c->lexer.lookahead >= 0x80) decode_wide(c);
}

static void advance(TSLexer *lexer, bool skip) {
  cursor *c = (cursor *)lexer;
  if (skip && c->at < c->len) c->start = c->next;
  move_to(c, c->next);
}

static void mark_end(TSLexer *lexer) { ((cursor *)lexer)->end = ((cursor *)lexer)->at; }

static bool at_end(const TSLexer *lexer) { return ((const cursor *)lexer)->at == ((const cursor *)lexer)->len; }

static bool at_start(const TSLexer *lexer) { return ((const cursor *)lexer)->at == 0 && !at_end(lexer); }

static uint32_t get_column(TSLexer *lexer) {
  cursor line = *(cursor *)lexer;
  uint32_t goal = line.at, start = line.at, column = 0;
  while (start > 0 && line.src[start - 1] != '\n') start--;
  for (cursor_begin(&line, start); line.at < goal; move_to(&line, line.next)) column++;
  return column;
}

static void log_nothing(const TSLexer *lexer, const char *format, ...) { (void)lexer, (void)format; }

void cursor_init(cursor *c, const char *src, uint32_t len) {
  *c = (cursor){{0, 0, advance, mark_end, get_column, at_start, at_end, log_nothing}, (const uint8_t *)src, len, 0, 0, 0, 0};
}

void cursor_begin(cursor *c, uint32_t at) {
  move_to(c, at);
  if (at == 0 && c->lexer.lookahead == BYTE_ORDER_MARK) move_to(c, c->next);
  c->start = c->at;
  c->end = UNMARKED;
  c->lexer.result_symbol = 0;
}

void cursor_finish(cursor *c) {
  if (c->end == UNMARKED) c->end = c->at;
  if (c->start > c->end) c->start = c->end;
}
