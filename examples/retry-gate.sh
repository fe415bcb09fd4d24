#!/usr/bin/env bash
# Usage: retry-gate.sh OUR_REF [--journal FILE] LOG...
# Exits 0 only when the write under OUR_REF may be sent again now, and notes that in the journal. Needs jq.
set -euo pipefail

ref=$1
shift
max_age=${MAX_AGE:-300} # seconds
journal=${JOURNAL:-triage.journal}
inputs=()
while (($#)); do
  case $1 in
    --journal) journal=$2 && shift ;;
    --journal=*) journal=${1#*=} ;;
    *) inputs+=("$1") ;;
  esac
  shift
done

touch "$journal"
lines_read=$(($(wc -l <"$journal")))
status=0
report=$(triage --strict --ref="$ref" --journal "$journal" --exit-code --format json "${inputs[@]}") || status=$?

hold() {
  echo "$ref: do not retry: $1" >&2
  exit 1
}
field() { jq -r "$1" <<<"$report"; }
# The age in seconds of one of the report's times. It fails unless the time has a date and a zone.
age() { field "now - ($1"' | sub("\\.[0-9]+Z$"; "Z") | fromdate) | floor' 2>/dev/null; }

case $status in
  10) ;;
  0) hold "it is already done" ;;
  11 | 12 | 13) hold "$(field '.actions[0] | [.headline] + .advice.instructions | join("\n")')" ;;
  14 | 15) hold "$(field '.actions[0].advice.handover')" ;;
  3) hold "the logs cannot vouch for it" ;;
  *) hold "triage failed with status $status" ;;
esac

# A verdict holds as of the last line read. Since then, the agent may have tried again.
logs_age=$(age .evidence_until) || hold "the logs' last time has no date or zone; pass --tz"
((logs_age <= max_age)) || hold "the logs end $logs_age s ago; fetch them again"
((logs_age >= -60)) || hold "the logs end in the future; check the clocks and --tz"

if [[ $(field '.actions[0].not_before') != null ]]; then
  waited=$(age '.actions[0].not_before') || hold "the supplier asked for a wait"
  ((waited >= 0)) || hold "not before $(field '.actions[0].not_before')"
fi

# The note must be later than every call in the logs, or one of them would be taken for this retry.
((logs_age >= 2)) || sleep $((2 - logs_age))
# From now on the write counts as sent again. Of two gates that got this far at once, only one can note it.
triage note --journal "$journal" --unless-noted-after "$lines_read" -- "$(field '.actions[0].our_ref // .actions[0].id')" reissued ||
  hold "the retry could not be noted"

field '.actions[0] | "retry \(.tool) with key \(.reissue_key // "(none)")"'
