// Package cross answers questions about the code graphs of several repos at once.
//
// Each repo keeps its own graph, and no edge between two repos is stored in either. A question goes through three layers,
// each of which spares the next from most of the repos:
//
//  1. A summary beside each graph says which packages the repo offers, which it imports or requires, which routes it serves and
//     which paths it requests. A table of words says which names and terms it holds. Reading these opens no graph (summary.go,
//     words.go). They tell which repo depends on which (dependencies.go).
//  2. For a repo that depends on another, its own linkers are run again with the other's exports in sight (indexer.Library).
//     So a use of another repo is bound by exactly the rules that bind one within a repo: through re-exports, base classes
//     and inferred types. The links are kept until the user's graph or the library's exports change (uses.go).
//  3. Search, trace and impact run in each repo that is left, and their answers are joined.
//
// For example, to trace gin's Context.JSON, the summaries show that cors imports gin's module. The files of cors that import it, and
// those that depend on them, are linked with gin in sight. The links that end at Context.JSON join gin's own edges.
//
// It errs in three ways, and each answer says so. A user is joined to the library's tree as it is, whatever version it requires
// (versions.go). In a large fleet most trees are not compared with their graphs. A repo that cannot be read is passed over (coverage.go).
package cross
