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
        # Each folder may import only the folders of mars that it lists.
        protocol:
          files: ["${base-path}/protocol/**"]
          list-mode: lax
          deny: [{pkg: mars/, desc: "imports point one way: see Packages in docs/architecture.md"}]
        internal:
          files: ["${base-path}/internal/**", "!$test"]
          list-mode: lax
          allow: [mars/protocol, mars/internal]
          deny: [{pkg: mars/, desc: "imports point one way: see Packages in docs/architecture.md"}]
        configs:
          files: ["${base-path}/configs/**", "!$test"]
          list-mode: lax
          allow: [mars/protocol, mars/internal, mars/configs]
          deny: [{pkg: mars/, desc: "imports point one way: see Packages in docs/architecture.md"}]
        client:
          files: ["${base-path}/client/**", "!$test"]
          list-mode: lax
          allow: [mars/protocol, mars/internal, mars/configs]
          deny: [{pkg: mars/, desc: "imports point one way: see Packages in docs/architecture.md"}]
        indexer:
          files: ["${base-path}/indexer/**", "!$test"]
          list-mode: lax
          allow: [mars/protocol, mars/internal, mars/configs, mars/indexer]
          deny: [{pkg: mars/, desc: "imports point one way: see Packages in docs/architecture.md"}]
        tools:
          files: ["${base-path}/tools/**", "!$test"]
          list-mode: lax
          allow: [mars/protocol, mars/internal, mars/configs, mars/indexer, mars/tools]
          deny: [{pkg: mars/, desc: "imports point one way: see Packages in docs/architecture.md"}]
        worker:
          files: ["${base-path}/worker/**", "!$test"]
          list-mode: lax
          allow: [mars/protocol, mars/internal, mars/configs, mars/indexer, mars/tools, mars/worker]
          deny: [{pkg: mars/, desc: "imports point one way: see Packages in docs/architecture.md"}]
        coordinator:
          files: ["${base-path}/coordinator/**", "!$test"]
          list-mode: lax
          allow: [mars/protocol, mars/internal, mars/configs, mars/indexer, mars/tools, mars/client, mars/coordinator]
          deny: [{pkg: mars/, desc: "imports point one way: see Packages in docs/architecture.md"}]
        # Only the coordinator, through its store, touches mars.db and fleet.db.
        # Backup, restore and doctor are let through, since they must work when those files are damaged.
        sqlite:
          files: [$all, "!$test", "!${base-path}/coordinator/**"]
          deny: [{pkg: mars/internal/sqlite, desc: only coordinator/store opens the databases}]
        store:
          files:
            - $all
            - "!$test"
            - "!${base-path}/coordinator/**"
            - "!${base-path}/cmd/mars/backup.go"
            - "!${base-path}/cmd/mars/app/doctor/databases.go"
            - "!${base-path}/cmd/mars/app/servetest/**"
          deny: [{pkg: mars/coordinator/store, desc: ask protocol.Service}]
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
