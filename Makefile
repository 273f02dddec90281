GO ?= go
GOLANGCI_LINT ?= golangci-lint

.PHONY: build test lint demo bench postgres mariadb

build:
	CGO_ENABLED=0 $(GO) build -trimpath -o bin/couplet ./cmd/couplet

test: postgres mariadb
	$(GO) test $(TESTFLAGS) ./...

lint:
	$(GOLANGCI_LINT) run ./...
	$(GO) vet -tags replay ./...

demo: build postgres
	@bin/couplet demo

# For example: make bench BENCHFLAGS='-rows 20000 -cases 1%,first'
bench: build postgres mariadb
	$(GO) run ./bench $(BENCHFLAGS)

# Installs the PostgreSQL server programs, unless they are there already.
postgres:
	@GO='$(GO)' sh scripts/ensure-postgres.sh

# The same for MariaDB, which the tests and the benchmark use as a source.
mariadb:
	@sh scripts/ensure-mariadb.sh
