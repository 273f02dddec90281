GO ?= go
GOLANGCI_LINT ?= golangci-lint
GORELEASER ?= goreleaser

.PHONY: build test test-managed test-long lint demo bench snapshot postgres mariadb chromium pgbouncer

build:
	CGO_ENABLED=0 $(GO) build -trimpath -o bin/couplet ./cmd/couplet

test: postgres mariadb chromium
	$(GO) test -timeout 30m $(TESTFLAGS) ./...

# Runs Couplet as on a managed service: no superuser, short timeouts on its role, and a publication of all tables.
test-managed: postgres mariadb
	COUPLET_TEST_MANAGED=1 $(GO) test -timeout 30m $(TESTFLAGS) ./test/acceptance

# Linux only. It needs root or sudo, and COUPLET_LATER_PG_BIN; see CONTRIBUTING.md.
test-long: postgres pgbouncer
	$(GO) test -tags long -timeout 30m $(TESTFLAGS) ./test/faults
	$(GO) test -timeout 30m $(TESTFLAGS) ./test/model -rapid.checks 20

lint:
	$(GOLANGCI_LINT) run ./...
	$(GO) vet -tags long,replay ./...

demo: build postgres
	@bin/couplet demo

# For example: make bench BENCHFLAGS='-rows 20000 -cases 1%,first'
bench: build postgres mariadb
	$(GO) run ./bench $(BENCHFLAGS)

# Builds the archives and packages into dist, and publishes nothing.
snapshot:
	$(GORELEASER) release --snapshot --clean

# Each of these installs the programs of that name, unless they are there already.
postgres:
	@GO='$(GO)' sh scripts/ensure-postgres.sh

mariadb:
	@sh scripts/ensure-mariadb.sh

chromium:
	@sh scripts/ensure-program.sh chromium chromium-browser google-chrome

pgbouncer:
	@sh scripts/ensure-program.sh pgbouncer
