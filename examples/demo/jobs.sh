# shellcheck shell=bash

# in_background COMMAND... gives COMMAND a process group of its own: Ctrl-C
# passes it by, and stop_jobs ends it together with its children.
in_background() {
	set -m
	"$@" </dev/null &
	set +m
}

# stop_jobs ends whatever this script started, and waits until it has gone.
stop_jobs() {
	local pid
	for pid in $(jobs -p); do
		kill -- "-$pid" 2>/dev/null || kill "$pid" 2>/dev/null || true
	done
	wait 2>/dev/null
}
