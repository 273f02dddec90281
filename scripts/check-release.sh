#!/bin/sh
# Checks, outside the checkout, that the .deb in dist and go install of the last commit each give a couplet
# that plays the demo and syncs a file. It needs make snapshot first, and a PostgreSQL, which it writes a table in: DATABASE_URL.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
module=github.com/couplet-db/couplet
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
cd "$work"

dpkg-deb --extract "$checkout"/dist/couplet_*_linux_"$(dpkg --print-architecture)".deb deb
for file in lib/systemd/system/couplet.service share/man/man1/couplet.1.gz share/bash-completion/completions/couplet; do
	test -s "deb/usr/$file"
done

# Git takes the module's address to the checkout.
GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$checkout.insteadOf" GIT_CONFIG_VALUE_0="https://$module" GIT_ALLOW_PROTOCOL=file \
	GOPRIVATE=$module GOBIN="$work/go" go install "$module/cmd/couplet@$(git -C "$checkout" rev-parse HEAD)"

for couplet in "$work/deb/usr/bin/couplet" "$work/go/couplet"; do
	"$couplet" version
	"$couplet" demo >/dev/null
	cd "$(mktemp -d -p "$work")"
	psql "$DATABASE_URL" -Xqc 'CREATE TABLE release_check (id int PRIMARY KEY, name text)'
	printf 'id,name\n1,Ada\n2,Bob\n' >feed.csv
	"$couplet" init feed.csv --target release_check >/dev/null
	"$couplet" run
	psql "$DATABASE_URL" -Xqc "UPDATE release_check SET name = 'Mine' WHERE id = 1"
	printf 'id,name\n1,Ann\n2,Rob\n' >feed.csv
	"$couplet" run
	test "$(psql "$DATABASE_URL" -XAtc "SELECT string_agg(name, ' ' ORDER BY id) FROM release_check")" = 'Mine Rob'
	"$couplet" forget release_check --discard-edits
	psql "$DATABASE_URL" -Xqc 'DROP TABLE release_check'
done
echo 'Both work.'
