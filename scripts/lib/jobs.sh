# shellcheck shell=bash
# Jobs that run in the background, each with its own log.

job_ids=()
declare -A job_names

# start_job NAME COMMAND...
start_job() {
	local name=$1
	shift
	stage "Beginning in the background: $name"
	mkdir -p "$PQIOT_CACHE/logs"
	trap stop_jobs EXIT
	# The job gets a process group of its own, so that all of it can be stopped.
	set -m
	(
		"$@"
		stage "Finished: $name"
	) </dev/null >"$(job_log "$name")" 2>&1 &
	set +m
	job_ids+=($!)
	job_names[$!]=$name
}

job_log() {
	echo "$PQIOT_CACHE/logs/job-${1//[^a-zA-Z]/-}.log"
}

# Shows each job's log once it has ended. Fails if any has.
wait_for_jobs() {
	local job failed=()
	for job in "${job_ids[@]}"; do
		stage "Waiting for: ${job_names[$job]}"
		wait "$job" || failed+=("${job_names[$job]}")
		cat "$(job_log "${job_names[$job]}")"
	done
	job_ids=()
	[ ${#failed[@]} -eq 0 ] || die "these failed, as shown above:" "${failed[@]}"
}

stop_jobs() {
	[ ${#job_ids[@]} -eq 0 ] || kill -- "${job_ids[@]/#/-}" 2>/dev/null || true
}
