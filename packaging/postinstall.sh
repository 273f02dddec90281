#!/bin/sh
set -e
getent passwd couplet >/dev/null || useradd --system --user-group --home-dir /var/lib/couplet --shell /usr/sbin/nologin couplet
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
	systemctl try-restart couplet.service
fi
