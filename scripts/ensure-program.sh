#!/bin/sh
# Installs the package of the first name, unless there is a program of one of the names.
set -eu
. "$(dirname "$0")/common.sh"

PATH=$PATH:/usr/sbin
for name; do
	has "$name" && exit
done
[ "$1" = chromium ] && [ -d '/Applications/Google Chrome.app' ] && exit

echo "Installing $1." >&2
if has apt-get; then
	apt_install "$1"
elif has dnf; then
	as_root dnf install -y "$1"
elif has pacman; then
	as_root pacman -S --needed --noconfirm "$1"
elif has apk; then
	as_root apk add "$1"
else
	echo "Found no $1: install it, and put it on the PATH." >&2
	exit 1
fi
