#!/bin/bash
node "$(dirname "$0")/check.mjs" && reward=1 || reward=0
echo $reward > "${LOGS_DIR:-/logs}/verifier/reward.txt"
