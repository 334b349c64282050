code_intel:
  # Off drops the context block and the automatic refreshes. The tools stay.
  enabled: true
  # A query refreshes the graph first, unless more files than this need it. It builds a first graph of any size, unless this is 0.
  auto_refresh_files: 2000
  # A tree with more source files than this is not indexed.
  max_files: 200000
  # A file that is larger than this, or takes longer to parse, is listed as skipped.
  max_file_bytes: 10485760
  parse_timeout: 30s
  # The bound on each of two caches: extracted facts, and the graphs of worktrees and job workspaces.
  cache_bytes: 2147483648
