# mars needs cgo for its parsers, so each platform's packages are built on that platform.
version: 2
project_name: mars

before:
  hooks:
    - sh -c 'mkdir -p completions && go build -o completions/mars ./cmd/mars && for shell in bash zsh fish; do completions/mars completion $shell > completions/mars.$shell; done && rm completions/mars'

builds:
  - main: ./cmd/mars
    env: [CGO_ENABLED=1]
    targets: [linux_amd64]
    ldflags: ["-s -w -X main.version={{.Version}}"]

archives:
  - formats: [tar.gz]
    files: [README.md, CHANGELOG.md, docs, deployments, completions]

nfpms:
  - formats: [deb]
    description: Runs coding agents on many repositories, from a code graph, with evidence
    maintainer: The mars maintainers
    section: devel
    dependencies: [git, libc6]
    recommends: [bubblewrap]
    suggests: [redis-server]
    contents:
      - {src: completions/mars.bash, dst: /usr/share/bash-completion/completions/mars}
      - {src: completions/mars.zsh, dst: /usr/share/zsh/vendor-completions/_mars}
      - {src: completions/mars.fish, dst: /usr/share/fish/vendor_completions.d/mars.fish}
      - {src: deployments/systemd/*.service, dst: /usr/lib/systemd/system/}
      - {src: README.md, dst: /usr/share/doc/mars/README.md}
      - {src: docs, dst: /usr/share/doc/mars/docs, type: tree}

snapshot:
  version_template: "0.0.0~{{.ShortCommit}}"

release:
  disable: true

changelog:
  disable: true
