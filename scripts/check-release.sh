#!/bin/sh
# Builds the Debian package for amd64, installs it, runs its unit's command against a private PostgreSQL, and purges it.
# It needs root or sudo, GoReleaser, systemd-analyze and man, but no running systemd.
set -eu
cd "$(dirname "$0")/.."
. scripts/common.sh
PATH=$PATH:/usr/sbin
unit=/usr/lib/systemd/system/couplet.service

fail() {
	echo "check-release: $*" >&2
	exit 1
}
equal() { [ "$2" = "$3" ] || fail "$1: got '$2', want '$3'"; }
setting() { sed -n "s/^$1=//p" $unit; }

# The clean-up removes all of these.
if dpkg -s couplet >/dev/null 2>&1 || getent passwd couplet >/dev/null || getent group couplet >/dev/null ||
	[ -e /usr/bin/couplet ] || [ -e $unit ] || [ -e /etc/couplet ] || [ -e /var/lib/couplet ]; then
	fail 'this machine already has the package couplet, its user or its files; nothing was changed; use another machine'
fi

work=$(mktemp -d)
chmod 755 "$work"
installed='' service=''
clean_up() {
	status=$?
	set +e
	cd /
	[ $status -eq 0 ] || cat "$work"/*.log >&2
	if [ -n "$service" ]; then
		as_root kill -KILL "$(cat "$work/run/pid")"
		wait "$service"
	fi
	[ ! -d "$work/run/data" ] || as_couplet "$pg/pg_ctl" stop --silent --mode=immediate --pgdata "$work/run/data"
	if [ -n "$installed" ]; then
		! dpkg -s couplet >/dev/null 2>&1 || as_root dpkg --purge couplet
		as_root userdel couplet
		as_root rm -rf /var/lib/couplet "$work/run"
	fi
	rm -rf "$work"
	exit $status
}
trap clean_up EXIT
trap 'exit 1' HUP INT TERM

as_couplet() { as_root setpriv --reuid couplet --regid couplet --init-groups --no-new-privs env -i PATH=/usr/bin:/bin "$@"; }
sql() { as_couplet "$pg/psql" -h "$work/run" -d postgres -XAtqc "$1"; }

# With the release's flags, the manual's generator and the program share one compilation.
export CGO_ENABLED=0 GOFLAGS=-trimpath
pg=$(go run ./internal/localdb/localpg/pgbin)
sed -e 's/^\( *goos:\).*/\1 [linux]/' -e 's/^\( *goarch:\).*/\1 [amd64]/' -e "\$a dist: $work/dist" .goreleaser.yaml >"$work/goreleaser.yaml"
"${GORELEASER:-goreleaser}" release --snapshot --skip=archive --config "$work/goreleaser.yaml"

cd "$work"
installed=yes
# Minimal systems tell dpkg to leave out manuals.
as_root dpkg --path-include='/usr/share/*' --install dist/couplet_*_linux_amd64.deb

equal 'the user' "$(getent passwd "$(setting User)" | cut -d: -f1,6,7)" couplet:/var/lib/couplet:/usr/sbin/nologin
equal 'changed files' "$(as_root dpkg --verify couplet)" ''
while read -r mode file; do
	equal "$file" "$(stat -c '%a %U:%G' "$file")" "$mode root:root"
done <<EOF
755 /usr/bin/couplet
644 $unit
755 /etc/couplet
644 /etc/couplet/couplet.yaml
600 /etc/couplet/environment
644 /usr/share/man/man1/couplet.1.gz
644 /usr/share/bash-completion/completions/couplet
644 /usr/share/zsh/vendor-completions/_couplet
644 /usr/share/fish/vendor_completions.d/couplet.fish
644 /usr/share/doc/couplet/docs/service.md
EOF
files=$(dpkg --listfiles couplet | grep couplet)
equal 'files that others can write' "$(echo "$files" | xargs -I{} find {} -maxdepth 0 -perm /022)" ''
equal 'configuration files' "$(dpkg-query --show --showformat '${Conffiles}' couplet | grep -c /etc/couplet/)" 2
for page in couplet couplet-run couplet-serve; do
	man 1 $page | grep -q SYNOPSIS || fail "man $page shows no page"
done
# It only warns of a key that it does not know.
complaints=$(systemd-analyze verify $unit 2>&1) || fail "$complaints"
equal 'systemd-analyze verify' "$(echo "$complaints" | grep couplet)" ''

as_root install -d -o couplet -g couplet "$work/run" "/var/lib/$(setting StateDirectory)"
as_couplet "$pg/initdb" --pgdata "$work/run/data" --auth=peer --encoding=UTF8 --no-locale --no-sync >initdb.log
as_couplet "$pg/pg_ctl" start --silent --pgdata "$work/run/data" --log "$work/run/log" --options "-c listen_addresses= -k $work/run"
sql 'CREATE TABLE person (emp_no int PRIMARY KEY, name text)'
printf 'emp_no,name\n1,Ada\n' | as_couplet tee /var/lib/couplet/people.csv >/dev/null
# A stream with an interval runs at once.
as_root sed -i 's/schedule: .*/schedule: 1s/' /etc/couplet/couplet.yaml
environment=$(setting EnvironmentFile | sed 's/^-//')

# start runs the unit's command as systemd would, and stop sends it a signal, if any, and sets ended to its status.
start() {
	# shellcheck disable=SC2016,SC2046 # The inner shell expands its own variables, and the settings are lists of words.
	as_couplet env --chdir="$(setting WorkingDirectory)" $(setting Environment) $(as_root grep -v '^#' "$environment") \
		sh -c 'ulimit -c "$1" && echo $$ >"$2" && shift 2 && exec "$@"' sh "$(setting LimitCORE)" "$work/run/pid" $(setting ExecStart) >service.log 2>&1 &
	service=$!
}
stop() {
	[ $# -eq 0 ] || as_root kill "-$1" "$(cat run/pid)"
	ended=0
	wait "$service" || ended=$?
	service=''
}
await_name() {
	tries=0
	until [ "$(sql 'SELECT name FROM person')" = "$1" ]; do
		[ $((tries += 1)) -lt 600 ] || fail "the service did not load $1"
		sleep 0.2
	done
}
restarts() {
	for final in $(setting RestartPreventExitStatus); do
		[ "$final" != "$ended" ] || return 1
		[ "$ended" -le 128 ] || [ "${final#SIG}" != "$(kill -l "$ended")" ] || return 1
	done
	[ "$ended" -ne 0 ]
}

start
stop
! restarts || fail "without its variables the service ended with $ended, and would be restarted for ever"

printf 'DATABASE_URL=postgres:///postgres?host=%s\nCOUPLET_TOKEN=only-for-this-check\n' "$work/run" | as_root tee -a "$environment" >/dev/null
start
await_name Ada
stop QUIT
restarts || fail "a crash ended with $ended, after which systemd would not restart the service"

as_couplet sed -i s/Ada/Ann/ /var/lib/couplet/people.csv
start
await_name Ann
stop TERM
equal 'the status after SIGTERM' "$ended" 0

as_root dpkg --purge couplet
for file in $files; do
	[ ! -e "$file" ] || fail "$file is left after a purge"
done
echo 'The package works.'
