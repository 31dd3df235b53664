#!/usr/bin/env bash
# Installs the real agents into FOLDER, and runs test/drivers/acp/real.agents.ts with them. It needs Linux and Node.js 22.19 or later.
# usage: scripts/test-agents.sh FOLDER [VITEST ARGUMENTS]
set -euo pipefail
folder=$(realpath -m "${1:?name a folder outside the repository}")
shift
cd "$(dirname "$0")/.."

install() { [ -d "$folder/$1/node_modules" ] || npm install --prefix "$folder/$1" "${@:2}"; }
install claude @agentclientprotocol/claude-agent-acp@0.117.1
install codex @agentclientprotocol/codex-acp@2.14.1
install gemini @google/gemini-cli@0.72.0
install opencode opencode-ai@1.19.5
install pi @earendil-works/pi-coding-agent@1.11.0 pi-acp@0.0.34
npm run build

# The agents call their makers unasked, so they get a network that has only loopback, and none of your variables.
as_root=()
[ "$(id -u)" = 0 ] || as_root=(--map-root-user)
exec unshare --net "${as_root[@]}" bash -c 'ip link set lo up && exec "$@"' bash \
  env -i PATH="$PATH" HOME="$folder" AGENTS_FOLDER="$folder" node_modules/.bin/vitest run --project agents "$@"
