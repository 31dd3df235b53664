// Bash scripts that run between the check's command and a program: the Go probe, and the wrappers on the PATH.
import { join } from 'node:path';
import { shellQuote } from '../../../util/shell.ts';
import { type EnvAddition, type EnvAdditions, RESULTS_DIR, type ScratchDir } from '../scratch.ts';

const argumentsOf = ({ variable, text, separator }: EnvAddition): string =>
  [variable, text, separator].map(shellQuote).join(' ');

export const addCall = (addition: EnvAddition): string => `__longrein_add ${argumentsOf(addition)}`;
const removeCall = (addition: EnvAddition): string => `__longrein_remove ${argumentsOf(addition)}`;

/**
 * Defines the shell function that prepends text to a variable. Setting GOFLAGS hides the flags that `go env -w` stored,
 * so the function carries those over.
 */
export const ADD_FUNCTION = `__longrein_add() {
  local value=\${!1-} line stored=\${XDG_CONFIG_HOME:-\${HOME-}/.config}/go/env
  [[ $OSTYPE == darwin* ]] && stored="\${HOME-}/Library/Application Support/go/env"
  if [[ $1 == GOFLAGS && -z $value && -f \${GOENV:-$stored} ]]; then
    while IFS= read -r line || [[ $line ]]; do
      [[ $line == GOFLAGS=* ]] && value=\${line#*=}
    done <"\${GOENV:-$stored}"
  fi
  [[ $value == *"$2"* ]] || export "$1=$2\${value:+$3$value}"
}`;

const REMOVE_FUNCTION = `__longrein_remove() {
  local value=\${!1-}
  [[ $value == *"$2"* ]] || return 0
  value=\${value//"$2$3"/}
  value=\${value//"$3$2"/}
  if [[ $value == "$2" ]]; then unset "$1"; else export "$1=$value"; fi
}`;

/**
 * Runs a program and appends its output to a log. It stops reading when the program ends, since a server that a test
 * left running would keep the pipe open for ever.
 */
const LOGGED_FUNCTION = `__longrein_logged() {
  local log=$1 end=longrein-end-$$-$RANDOM by_line=$(type -P stdbuf)
  shift
  { "$@" 2>&1; code=$?; echo "$end"; exit "$code"; } |
    LC_ALL=C \${by_line:+"$by_line" -oL} sed -n -e "/^$end\\$/q" -e "/$end\\$/{s///p;q;}" -e p | tee -a "$log"
  return "\${PIPESTATUS[0]}"
}`;

const scriptHeader = (scratch: ScratchDir): string => `#!/usr/bin/env bash
results=${shellQuote(join(scratch.seen, RESULTS_DIR))}
${ADD_FUNCTION}
${REMOVE_FUNCTION}
${LOGGED_FUNCTION}`;

/** Turns the verbose output of a Go test binary back into what it prints without -v: only the failures. */
const GO_FAILURES_ONLY = String.raw`
function emit(test, line) { if (test == "") print line; else held[test, ++count[test]] = line }
function parentOf(test) {
  while (sub("/[^/]*$", "", test)) if (test in count) return test
  return ""
}
function release(test, to, indent,   i) {
  for (i = 1; i <= count[test]; i++) {
    if (to != "nowhere") emit(to, indent held[test, i])
    delete held[test, i]
  }
  delete count[test]
}
{
  at = index($0, "\026")
  if (!at) { emit(/^    / ? current : "", $0); next }
  printf "%s", substr($0, 1, at - 1)
  $0 = substr($0, at + 1)
  if ($1 == "===") { current = $2 == "PAUSE" ? "" : $3; if ($2 == "RUN") count[current] = 0; next }
  current = ""
  if ($1 != "---") print
  else if ($2 != "FAIL:") release($3, "nowhere")
  else { parent = parentOf($3); indent = parent == "" ? "" : "    "; emit(parent, indent $0); release($3, parent, indent) }
  fflush()
}
END { for (test in count) for (i = 1; i <= count[test]; i++) print held[test, i] }
`;

/**
 * `go test` starts each test binary through this script, in the package's folder. It writes a log that
 * `../formats/go.ts` reads: lines about the package, the verbose output, and the exit code.
 */
export const goProbeScript = (scratch: ScratchDir, additions: EnvAdditions): string => `${scriptHeader(scratch)}
platform=go_\${GOOS-}_\${GOARCH-}_exec
if command -v "$platform" >/dev/null; then exec "$platform" "$@"; fi
# go run starts its program through -exec too.
[[ " $* " == *" -test.paniconexit0 "* ]] || exec "$@"
${Object.values(additions).map(removeCall).join('\n')}
[[ " $* " =~ \\ -test\\.(list|bench|fuzz)= ]] && exec "$@"
module=$PWD
until [[ -f $module/go.mod || -z $module ]]; do module=\${module%/*}; done
[[ $module && -w $results ]] && type awk sed tee grep cksum >/dev/null 2>&1 || exec "$@"

log="$results/go test@$$-$RANDOM.go-log"
{
  echo "package $(awk '$1 == "module" { gsub(/["\\r]/, ""); print $2; exit }' "$module/go.mod")\${PWD#"$module"}"
  echo "folder $PWD"
  echo "configuration $({ cat "$1"; export -p; printf '%s\\n' "\${@:2}" | grep -Ev '^-test.(run|v|testlogfile)='; } | cksum)"
  grep -HoE '^func (Test|Example|Fuzz)[^(]*' -- *_test.go
  echo output
} >"$log" 2>/dev/null
# Since Go 1.20, -test.v=test2json marks the runner's own lines with ^V. Older binaries stay verbose.
if [[ " $* " == *" -test.v="* ]]; then __longrein_logged "$log" "$@"
elif grep -qF 'invalid flag -test.v=' "$1"; then
  __longrein_logged "$log" "$1" -test.v=test2json "\${@:2}" | LC_ALL=C awk ${shellQuote(GO_FAILURES_ONLY)}
else __longrein_logged "$log" "$1" -test.v=true "\${@:2}"
fi
code=\${PIPESTATUS[0]}
printf '\\n\\026exit %s\\n' "$code" >>"$log"
exit "$code"
`;

const CARGO_CHATTER = [
  '^ +(Compiling|Finished|Running|Doc-tests|Downloading|Downloaded|Updating|Locking|Adding|Blocking) ',
  String.raw`^test .* \.\.\. (ok|ignored.*)$`,
].join('|');

/**
 * Linked under the name of each program that needs it. It adds the probe to a variable that a script has replaced.
 * It also logs the output of `cargo test`, which a script may redirect.
 * `cargo test --quiet` names no test, so it runs without that option, and what the option would hide is filtered out.
 */
export const programWrapperScript = (scratch: ScratchDir, additions: EnvAdditions): string => `${scriptHeader(scratch)}
program=\${0##*/}
# Or else a version manager's shim could find this script again, without end.
${removeCall(additions.wrappers)}
case $program in
  node) ${addCall(additions.node)} ;;
  go | gotestsum) ${addCall(additions.go)}; ${addCall(additions.goPath)} ;;
  cargo)
    loud=()
    for argument; do [[ $argument == -q || $argument == --quiet ]] || loud+=("$argument"); done
    # The log needs both streams in their order, so they must go to one place anyway.
    if [[ " \${loud[*]} " =~ ^\\ (\\+[^\\ ]+\\ )?(test|t)\\  && /dev/fd/1 -ef /dev/fd/2 && -w $results ]]; then
      filter=(cat)
      [[ \${#loud[@]} == "$#" ]] || filter=(grep -a --line-buffered -Ev ${shellQuote(CARGO_CHATTER)})
      __longrein_logged "$results/cargo test@$$-$RANDOM.cargo-log" cargo "\${loud[@]}" | "\${filter[@]}"
      exit "\${PIPESTATUS[0]}"
    fi ;;
  *) ${addCall(additions.python)} ;;
esac
exec "$program" "$@"
`;
