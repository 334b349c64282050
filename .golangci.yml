version: "2"
run:
  tests: true
  build-tags: [chaos]
  timeout: 15m
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, misspell, nolintlint, unconvert, usestdlibvars]
  settings:
    depguard:
      rules:
        protocol:
          files: ["**/protocol/*.go"]
          deny: [{pkg: mars/, desc: protocol imports no sibling}]
        coordinator:
          files: ["**/coordinator/**"]
          deny: [{pkg: mars/worker, desc: the coordinator and the workers meet only in protocol}]
        worker:
          files: ["**/worker/**"]
          deny: [{pkg: mars/coordinator, desc: the coordinator and the workers meet only in protocol}]
        indexer:
          files: ["**/indexer/**"]
          deny:
            - {pkg: mars/coordinator, desc: the indexer knows nothing of queues}
            - {pkg: mars/worker, desc: the indexer knows nothing of queues or models}
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
