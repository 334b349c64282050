#ifndef MARS_QUICK_H
#define MARS_QUICK_H

#include "grammar.h"

// The quick parser runs a grammar's own tables and lexers over a file that has no syntax error, and
// finds the tree that tree-sitter would. It is several times as fast, because it keeps nothing for
// editing the tree or for recovering from an error. At an error it gives up, and tree-sitter parses the file.

typedef struct {
  uint32_t start, end;
  uint32_t first, count; // its children, in quick_tree.children
  int32_t precedence;    // the sum of the dynamic precedences in it
  uint16_t symbol, production;
  bool extra; // it may stand anywhere, as a comment may, and has no place in its parent's production
} quick_node;

// A quick_tree lies in the arena.
typedef struct {
  const quick_node *nodes; // NULL if the parser gave up
  const uint32_t *children;
  uint32_t root;
} quick_tree;

// quick_parse asks past_limit, now and then, whether to give up.
quick_tree quick_parse(const TSLanguage *grammar, const char *src, uint32_t len, bool (*past_limit)(void *), void *limits);

#endif
