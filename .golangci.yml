version: "2"

run:
  build-tags: [long, replay]

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        database:
          files: ["**/internal/db/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/couplet-db/couplet/internal/db
            - github.com/couplet-db/couplet/internal/names
          deny: &others
            - {pkg: github.com/couplet-db/couplet, desc: "imports follow the order in docs/architecture.md"}
        reading:
          files: ["**/internal/read/**", "**/source/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/couplet-db/couplet/source
            - github.com/couplet-db/couplet/internal/read
            - github.com/couplet-db/couplet/internal/db/sqltext
            - github.com/couplet-db/couplet/internal/names
          deny: *others
        configuration:
          files: ["**/internal/config/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/couplet-db/couplet/source
            - github.com/couplet-db/couplet/internal/read
            - github.com/couplet-db/couplet/internal/config
            - github.com/couplet-db/couplet/internal/db/sqltext
            - github.com/couplet-db/couplet/internal/names
          deny: *others
        refresh:
          files: ["**/internal/refresh/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/couplet-db/couplet/source$
            - github.com/couplet-db/couplet/internal/config
            - github.com/couplet-db/couplet/internal/db
            - github.com/couplet-db/couplet/internal/names
            - github.com/couplet-db/couplet/internal/refresh
          deny: *others
        generator:
          files: ["**/internal/merge/couple/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/couplet-db/couplet/internal/config
            - github.com/couplet-db/couplet/internal/db/catalog
            - github.com/couplet-db/couplet/internal/db/sqltext
            - github.com/couplet-db/couplet/internal/names
          deny: *others
        merge:
          files: ["**/internal/merge/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/couplet-db/couplet/source$
            - github.com/couplet-db/couplet/internal/config
            - github.com/couplet-db/couplet/internal/db
            - github.com/couplet-db/couplet/internal/merge
            - github.com/couplet-db/couplet/internal/names
            - github.com/couplet-db/couplet/internal/refresh
          deny: *others
        service:
          files: ["**/internal/serve/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/couplet-db/couplet$
            - github.com/couplet-db/couplet/internal/db/session
            - github.com/couplet-db/couplet/internal/serve
          deny: *others
        command:
          files: ["**/internal/cli/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/couplet-db/couplet$
            - github.com/couplet-db/couplet/internal/cli
            - github.com/couplet-db/couplet/internal/config$
            - github.com/couplet-db/couplet/internal/demo
            - github.com/couplet-db/couplet/internal/names
            - github.com/couplet-db/couplet/internal/serve/service
          deny: *others
    misspell:
      locale: UK
      # Strings are left alone: they hold SQL and other programs' words.
      mode: restricted
      ignore-rules: [analyze, catalog, catalogs]
  exclusions:
    # Unchecked errors from Close, Flush, os.Remove and printing.
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/couplet-db/couplet]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
