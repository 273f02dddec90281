version: "2"

run:
  build-tags: [replay]

linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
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
