GO ?= go
GOLANGCI_LINT ?= golangci-lint
GORELEASER ?= goreleaser

.PHONY: build test test-managed test-long test-mysql test-remote lint demo bench snapshot postgres mariadb chromium pgbouncer sshd

build:
	CGO_ENABLED=0 $(GO) build -trimpath -o bin/couplet ./cmd/couplet

test: postgres mariadb chromium
	$(GO) test -timeout 45m $(TESTFLAGS) ./...

# Runs Couplet as on a managed service: no superuser, short timeouts on its role, and a publication of all tables.
test-managed: postgres mariadb
	COUPLET_TEST_MANAGED=1 $(GO) test -timeout 30m $(TESTFLAGS) ./test/acceptance

# Linux only. It needs root or sudo, and COUPLET_LATER_PG_BIN; see CONTRIBUTING.md.
test-long: postgres pgbouncer
	$(GO) test -tags long -timeout 30m $(TESTFLAGS) ./test/faults
	$(GO) test -timeout 30m $(TESTFLAGS) ./test/model -rapid.checks 6

# The tests of MySQL sources again, on the server whose programs are in COUPLET_MYSQL_BIN.
test-mysql: postgres
	@: "$${COUPLET_MYSQL_BIN:?name the directory of mysqld; see CONTRIBUTING.md}"
	$(GO) test $(TESTFLAGS) ./source/mysql
	$(GO) test $(TESTFLAGS) -run MySQL ./test/acceptance

# SFTP and S3 on OpenSSH and SeaweedFS. Linux only. It needs weed on the PATH or in COUPLET_SEAWEEDFS_BIN.
test-remote: postgres sshd
	$(GO) test -tags long $(TESTFLAGS) ./internal/read/remote
	$(GO) test -tags long $(TESTFLAGS) -run RemoteServer ./test/acceptance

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

sshd:
	@sh scripts/ensure-sshd.sh
