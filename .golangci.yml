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
    - modernize
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        database:
          files: ["**/internal/pg/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/couplet-db/couplet/internal/pg
            - github.com/couplet-db/couplet/internal/names
          deny: &others
            - {pkg: github.com/couplet-db/couplet, desc: "imports follow the order in docs/architecture.md"}
        leaves:
          files: ["**/failure/**", "**/internal/strategy/**", "**/internal/names/**", "!$test"]
          deny: *others
        reading:
          files: ["**/internal/read/**", "**/source/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/couplet-db/couplet/source
            - github.com/couplet-db/couplet/internal/read
            - github.com/couplet-db/couplet/failure
            - github.com/couplet-db/couplet/internal/strategy
            - github.com/couplet-db/couplet/internal/pg/sqltext
            - github.com/couplet-db/couplet/internal/names
          deny: *others
        configuration:
          files: ["**/internal/config/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/couplet-db/couplet/source
            - github.com/couplet-db/couplet/internal/read
            - github.com/couplet-db/couplet/failure
            - github.com/couplet-db/couplet/internal/config
            - github.com/couplet-db/couplet/internal/pg/sqltext
            - github.com/couplet-db/couplet/internal/names
          deny: *others
        refresh:
          files: ["**/internal/load/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/couplet-db/couplet/source$
            - github.com/couplet-db/couplet/internal/config
            - github.com/couplet-db/couplet/internal/pg
            - github.com/couplet-db/couplet/internal/names
            - github.com/couplet-db/couplet/internal/load
            - github.com/couplet-db/couplet/internal/read/tempfile
            - github.com/couplet-db/couplet/failure
            - github.com/couplet-db/couplet/internal/strategy
          deny: *others
        generator:
          files: ["**/internal/merge/sqlgen/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/couplet-db/couplet/internal/config
            - github.com/couplet-db/couplet/internal/pg/catalog
            - github.com/couplet-db/couplet/internal/pg/sqltext
            - github.com/couplet-db/couplet/internal/names
          deny: *others
        merge:
          files: ["**/internal/merge/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/couplet-db/couplet/source$
            - github.com/couplet-db/couplet/internal/config
            - github.com/couplet-db/couplet/internal/pg
            - github.com/couplet-db/couplet/internal/merge
            - github.com/couplet-db/couplet/types
            - github.com/couplet-db/couplet/internal/store
            - github.com/couplet-db/couplet/internal/names
            - github.com/couplet-db/couplet/internal/load
            - github.com/couplet-db/couplet/internal/read/tempfile
            - github.com/couplet-db/couplet/failure
            - github.com/couplet-db/couplet/internal/strategy
          deny: *others
        engine:
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - {pkg: github.com/couplet-db/couplet$, desc: "the root package is a facade over the engine"}
            - {pkg: github.com/couplet-db/couplet/internal/directory, desc: "directories call the engine"}
            - {pkg: github.com/couplet-db/couplet/internal/read, desc: "the engine opens sources through internal/connect"}
        directory:
          files: ["**/internal/directory/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/couplet-db/couplet/types
            - github.com/couplet-db/couplet/internal/config$
            - github.com/couplet-db/couplet/internal/engine$
            - github.com/couplet-db/couplet/failure
            - github.com/couplet-db/couplet/internal/pg/session
            - github.com/couplet-db/couplet/internal/read/inbox
            - github.com/couplet-db/couplet/internal/store
          deny: *others
        types:
          files: ["**/types/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/couplet-db/couplet/source$
          deny: *others
        service:
          files: ["**/internal/server/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/couplet-db/couplet$
            - github.com/couplet-db/couplet/internal/pg/session
            - github.com/couplet-db/couplet/internal/server
            - github.com/couplet-db/couplet/internal/spreadsheet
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
            - github.com/couplet-db/couplet/internal/server/service
            - github.com/couplet-db/couplet/internal/spreadsheet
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
