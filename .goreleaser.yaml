version: 2
project_name: couplet

before:
  hooks:
    - go run ./packaging/manual bin/manual

builds:
  - main: ./cmd/couplet
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/couplet-db/couplet/internal/cli.release=v{{.Version}}"]
    mod_timestamp: "{{.CommitTimestamp}}"

archives:
  - format_overrides: [{goos: windows, formats: [zip]}]
    files:
      - README.md
      - CHANGELOG.md
      - couplet.schema.json
      - docs
      - {src: bin/manual/man/*, dst: man}
      - {src: bin/manual/completions/*, dst: completions}

nfpms:
  - formats: [deb]
    section: database
    homepage: https://github.com/couplet-db/couplet
    maintainer: The Couplet maintainers
    description: Keeps PostgreSQL tables in step with upstream data, and keeps local edits.
    dependencies: [passwd]
    recommends: [ca-certificates]
    suggests: [postgresql]
    scripts: {postinstall: packaging/postinstall.sh, preremove: packaging/preremove.sh}
    contents:
      - {src: packaging/couplet.service, dst: /usr/lib/systemd/system/couplet.service}
      - {src: packaging/couplet.yaml, dst: /etc/couplet/couplet.yaml, type: config|noreplace}
      - {src: packaging/environment, dst: /etc/couplet/environment, type: config|noreplace, file_info: {mode: 0o600}}
      - {src: bin/manual/man/*, dst: /usr/share/man/man1/}
      - {src: bin/manual/completions/couplet.bash, dst: /usr/share/bash-completion/completions/couplet}
      - {src: bin/manual/completions/couplet.zsh, dst: /usr/share/zsh/vendor-completions/_couplet}
      - {src: bin/manual/completions/couplet.fish, dst: /usr/share/fish/vendor_completions.d/couplet.fish}
      - {src: docs, dst: /usr/share/doc/couplet/docs, type: tree}
      - {src: README.md, dst: /usr/share/doc/couplet/README.md}
      - {src: CHANGELOG.md, dst: /usr/share/doc/couplet/CHANGELOG.md}

changelog:
  disable: true

release:
  github: {owner: couplet-db, name: couplet}
