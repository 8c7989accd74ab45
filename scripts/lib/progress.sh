# shellcheck shell=bash
# Runs the steps of a long build with their output in a log, and shows the time used and left.
# Times are in seconds. A step's reference time is what it takes, cold, on two cores of an AMD EPYC.

# begin_progress LOG REFERENCE: REFERENCE covers all steps, and whatever follows them.
begin_progress() {
	progress_log=$1 reference_left=$2 reference_done=0 seconds_done=0
	mkdir -p "$(dirname "$progress_log")"
	: >"$progress_log"
}

# time_line [REFERENCE SECONDS]: with those of the step that is running.
time_line() {
	local reference=${1:-0} seconds=${2:-0} percent=100 step_left left
	[ "$reference_done" -eq 0 ] || percent=$((100 * seconds_done / reference_done))
	step_left=$((reference * percent / 100 - seconds))
	left=$(((reference_left - reference) * percent / 100 + (step_left > 0 ? step_left : 0)))
	printf '%d:%02d used, about %d min left' $((SECONDS / 60)) $((SECONDS % 60)) $(((left + 59) / 60))
}

# step REFERENCE TITLE COMMAND...: if the command fails, shows the end of the log and exits.
step() {
	local reference=$1 title=$2 began=$SECONDS ticker status
	shift 2
	while sleep 30 >/dev/null 2>&1 && kill -0 $$ 2>/dev/null; do
		echo "  $title ($(time_line "$reference" $((SECONDS - began))))"
	done &
	ticker=$!
	# The command must not run under `if` or `||`, which would turn errexit off inside the command.
	set +e
	(
		set -e
		"$@"
	) >>"$progress_log" 2>&1
	status=$?
	set -e
	kill $ticker
	if [ $status -ne 0 ]; then
		tail -n 30 "$progress_log" >&2
		die "this step failed: $title" "The whole log is in $progress_log"
	fi
	reference_left=$((reference_left - reference))
	# A step that was mostly cached says nothing about this computer's speed.
	if [ $((SECONDS - began)) -gt $((reference / 3)) ]; then
		reference_done=$((reference_done + reference)) seconds_done=$((seconds_done + SECONDS - began))
	fi
}
