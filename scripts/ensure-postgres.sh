#!/bin/sh
# Installs the PostgreSQL server programs with the system's package manager, unless Couplet finds some.
set -eu
cd "$(dirname "$0")/.."
. scripts/common.sh

# Built apart from its use, so that a failed build is not taken for a missing server.
"${GO:-go}" build -o bin/pgbin ./internal/localdb/localpg/pgbin

install_with_apt() {
	# Left alone, the package would also create a cluster and keep it running.
	setting=/etc/postgresql-common/createcluster.d/couplet.conf
	as_root mkdir -p "$(dirname "$setting")"
	trap 'as_root rm -f "$setting"' EXIT
	trap 'exit 1' HUP INT TERM
	echo 'create_main_cluster = false' | as_root tee "$setting" >/dev/null
	apt_install postgresql
}

if [ -z "${COUPLET_PG_BIN:-}" ] && ! bin/pgbin >/dev/null 2>&1; then
	echo 'Installing the PostgreSQL server programs.' >&2
	if has apt-get; then
		install_with_apt
	elif has dnf; then
		as_root dnf install -y postgresql-server postgresql-contrib
	elif has zypper; then
		as_root zypper --non-interactive install postgresql-server postgresql-contrib
	elif has pacman; then
		as_root pacman -S --needed --noconfirm postgresql
	elif has apk; then
		as_root apk add postgresql postgresql-contrib
	elif has brew; then
		brew install postgresql@18
	fi
fi

# Says what to do if there is still no supported server.
bin/pgbin >/dev/null
