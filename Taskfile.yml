version: "3"

tasks:
  build:
    desc: Build ./mars
    cmds: [go build -o mars ./cmd/mars]

  test:
    desc: Run the tests
    cmds: [go test ./...]

  lint:
    desc: Run gofmt, go vet and golangci-lint
    cmds:
      - test -z "$(git ls-files '*.go' | xargs gofmt -l | tee /dev/stderr)"
      - go vet -tags chaos ./...
      - golangci-lint run ./...

  docs:
    desc: Write docs/tools.md again from the tool registry
    cmds: [go generate ./tools]

  chaos:
    desc: "The fault test: 2,000 jobs on 50 repos. More seeds: task chaos -- -seeds 10"
    cmds:
      - go test -tags chaos -count=1 -timeout 3h -v ./eval/chaos {{.CLI_ARGS}}

  bench:
    desc: "Time the graph on folders of source (default: Go's own), then the queue"
    deps: [build]
    cmds:
      - go run ./eval/speed -mars ./mars {{.CLI_ARGS}}
      - task: bench:queue

  bench:across:
    desc: Time search, trace and impact across 1,000 registered repos
    deps: [build]
    cmds: [go run ./eval/speed -mars ./mars -runs 9 -fleet 1000]

  bench:queue:
    desc: Time the queue against a bare JetStream work queue and asynq, and restart it with a backlog
    cmds:
      - go test -run '^$' -bench QueueThroughput -benchtime 5000x ./cmd/mars/app/fleet
      - go test -run '^$' -bench QueueLatency -benchtime 300x ./cmd/mars/app/fleet
      - go test -run '^$' -bench Backlog -benchtime 1x -timeout 30m ./cmd/mars

  bench:fleet:
    desc: Run 100,000 jobs on 10,000 repos and 200 slots, and a tenth of that
    cmds: [go test -run '^$' -bench LargeFleet -benchtime 1x -timeout 2h ./cmd/mars/app/fleet]

  bench:jobs:
    desc: Time a role job against plain git, and a shell turn against bare bubblewrap
    cmds:
      - go test -run '^$' -bench RoleJob -benchtime 5x ./cmd/mars/app/fleet
      - go test -run '^$' -bench ShellTurn -benchtime 1x ./cmd/mars/app/fleet

  test:lsp:
    desc: Run the language-server tools against every supported server; see docs/language-servers.md
    env: {MARS_TEST_LSP: "1"}
    cmds: [go test -count=1 -timeout 25m -run TestRealServers ./tools]

  faults:
    desc: "Check test selection with seeded faults: task faults -- -checkout DIR …; see docs/accuracy.md"
    deps: [build]
    cmds:
      - go run ./eval/faults -mars {{.ROOT_DIR}}/mars {{.CLI_ARGS}}

  accuracy:
    desc: "Score callers against a compiler: task accuracy -- -checkout DIR -truth FILE -language NAME; see docs/accuracy.md"
    cmds:
      - go run ./eval/accuracy {{.CLI_ARGS}}

  test:campaign:
    desc: Run a scripted campaign over 100 repos on a real Gitea, and time it beside a shell loop; see docs/campaigns.md
    cmds: [go test -count=1 -timeout 60m -v -run TestLargeCampaign ./cmd/mars -campaign-repos 100]

  test:runners:
    desc: Run mars test against the slow runners too, such as Cargo, Maven, Gradle and Playwright; see docs/testing.md
    env:
      MARS_TEST_RUNNERS: "1"
      # dotnet then calls no server, leaves no process behind, and needs no ICU.
      DOTNET_CLI_TELEMETRY_OPTOUT: "1"
      DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE: "1"
      MSBUILDDISABLENODEREUSE: "1"
      DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: "1"
    cmds:
      - .ci/install-runners all
      - go test -count=1 -timeout 25m -run Runners ./indexer/tests

  test:live:
    desc: Run a role job against the real endpoint in MARS_MODEL_ENDPOINT; see docs/models.md
    env: {MARS_LIVE: "1"}
    cmds: [go test -count=1 -p 1 -timeout 60m -v -run '^TestLive' ./worker/model ./cmd/mars]

  test:agents:
    desc: Run a job each with Claude Code and Codex, against a scripted endpoint; see docs/agents.md
    vars:
      DIR: '{{.HOME}}/.cache/mars-test-agents'
    env: {MARS_TEST_AGENTS: '{{.DIR}}/node_modules/.bin'}
    cmds:
      - npm install --no-audit --no-fund --prefix "{{.DIR}}" @agentclientprotocol/claude-agent-acp@0.49.0 @zed-industries/codex-acp@0.16.0
      - go test -count=1 -v -run '^TestRealAgents' ./cmd/mars

  test:clients:
    desc: Have Claude Code, Codex, Gemini CLI and opencode connect after mars mcp install, with no network; see docs/mcp.md
    vars:
      DIR: '{{.HOME}}/.cache/mars-test-clients'
    env: {MARS_TEST_CLIENTS: '{{.DIR}}/node_modules/.bin'}
    cmds:
      - >-
        npm install --no-audit --no-fund --prefix "{{.DIR}}"
        @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 opencode-ai@1.19.5
      - >-
        go test -count=1 -v -run '^TestRealMCPClients' ./cmd/mars
        -exec 'bwrap --dev-bind / / --unshare-net --die-with-parent'

  package:
    desc: Build an archive and a .deb in dist/
    cmds: [goreleaser release --snapshot --clean]
