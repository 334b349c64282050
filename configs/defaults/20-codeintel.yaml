code_intel:
  # Off drops the context block and the automatic refreshes. The tools stay.
  enabled: true
  # A query refreshes the graph first, unless more files than this need it.
  auto_refresh_files: 2000
