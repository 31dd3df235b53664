#!/bin/bash
# The last line shows that the workspace's code did not end the check early.
last=$(node "$(dirname "$0")/check.mjs" | tail -n 1)
[ "$last" = 'all checks passed' ] && reward=1 || reward=0
echo $reward > "${LOGS_DIR:-/logs}/verifier/reward.txt"
