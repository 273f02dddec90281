#!/bin/sh
# Installs the MariaDB server programs with the system's package manager, unless they are there.
set -eu
. "$(dirname "$0")/common.sh"

PATH=$PATH:/usr/sbin:/usr/libexec
installed() { has mariadbd && has mariadb-install-db && has my_print_defaults; }

installed && exit
echo 'Installing the MariaDB server programs.' >&2
if has apt-get; then
	# These hold the programs of mariadb-server, without its system service and data directory.
	apt_install mariadb-server-core mariadb-client-core
elif has dnf; then
	as_root dnf install -y mariadb-server
elif has zypper; then
	as_root zypper --non-interactive install mariadb
elif has pacman; then
	as_root pacman -S --needed --noconfirm mariadb
elif has apk; then
	as_root apk add mariadb
elif has brew; then
	brew install mariadb
fi

if ! installed; then
	echo 'Found no MariaDB server: install it, and put mariadbd and mariadb-install-db on the PATH.' >&2
	exit 1
fi
