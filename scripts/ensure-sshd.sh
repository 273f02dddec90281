#!/bin/sh
# Installs OpenSSH's server and nss_wrapper, which gives it an account that the system does not have, unless they are there.
set -eu
. "$(dirname "$0")/common.sh"

PATH=$PATH:/usr/sbin
has_wrapper() { [ -z "$(env LD_PRELOAD=libnss_wrapper.so true 2>&1)" ]; }

has sshd && has_wrapper && exit
if ! has apt-get; then
	echo "Install OpenSSH's server and nss_wrapper." >&2
	exit 1
fi
if ! has sshd; then
	echo "Installing OpenSSH's server. /etc/ssh/sshd_not_to_be_run keeps its system service off." >&2
	as_root mkdir -p /etc/ssh
	as_root touch /etc/ssh/sshd_not_to_be_run
	apt_install openssh-server
fi
has_wrapper || apt_install libnss-wrapper
