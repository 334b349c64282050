lsp:
  # How long a call waits for a language server's index. Past it, the answer has indexReady: false.
  ready_timeout: 45s
  # A server that nobody has asked for this long is stopped.
  idle_timeout: 10m
  # The most servers that one session runs at a time. Each project root has its own.
  max_servers: 4
  # More servers, or another command for a built-in one:
  #   - {name: zls, command: [zls], language: zig, extensions: [.zig], root_markers: [build.zig]}
  #   - {name: sourcekit-lsp, command: [xcrun, sourcekit-lsp]}
  servers: []
