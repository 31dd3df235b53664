// Writes the probes into the scratch directory, and builds the shell line that makes runners load them.
//
// A probe is loaded through a variable such as PYTHONPATH. The project's scripts can interfere with that in two ways:
// - A script that sets the variable drops the probe. A wrapper on the PATH then adds it again as the program starts.
// - A script that reads it, as in `PYTHONPATH ?= src`, would act differently if it were set. Then only the
//   wrapper sets it.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { shellQuote } from '../../util/shell.ts';
import { pathLikeWords } from './command-hints.ts';
import { NODE_PROBE } from './probes/node.ts';
import { PYTHON_PROBE, SITECUSTOMIZE } from './probes/python.ts';
import { ADD_FUNCTION, addCall, goProbeScript, programWrapperScript } from './probes/wrappers.ts';
import {
  createEnvAdditions,
  type EnvAddition,
  type EnvAdditions,
  fitsGoFlags,
  goProbeFile,
  RESULTS_DIR,
  type ScratchDir,
  START_FILE,
  WRAPPERS_DIR,
} from './scratch.ts';

const SCRIPT_GLOBS =
  '{GNUm,M,m}akefile package.json [Jj]ustfile Taskfile.y*ml *.mk *.sh {packages,apps}/*/package.json {script,scripts,bin,ci,.ci}/*';
const MAX_SCRIPTS = 100;
const MAX_SCRIPT_CHARS = 65_536;
const PYTHON_LAUNCHERS = 'python python3 pytest coverage uv poetry pipenv pdm hatch';
const PYTHON_BY_PATH = /(?<=\s)[\w./-]{0,300}\/(?:python[\d.]*|pytest|coverage)(?=\s|$)/g;

/** Shell lines that set the variable unless a script reads it, and that wrap `programs` if a script mentions it. */
function probeLines(addition: EnvAddition, programs: string): string {
  const name = addition.variable;
  const isRead = `[$][{(]*${name}|${name} *[?+]=|def +${name}`;
  return `pattern=${shellQuote(isRead)}
  [[ $scripts =~ $pattern ]] || ${addCall(addition)}
  [[ $scripts != *${name}* ]] || wrapped+=(${programs})`;
}

/**
 * No wrapper on the PATH sees a program that is named by its path, as in `PYTHONPATH=src .venv/bin/pytest`. Bash lets a
 * function have such a name.
 */
function wrapPythonsByPath(command: string, { text }: EnvAddition): string {
  const paths = command.includes('PYTHONPATH') ? command.match(PYTHON_BY_PATH) : [];
  const withProbe = `PYTHONPATH=${shellQuote(text)}\${PYTHONPATH:+:$PYTHONPATH}`;
  return [...new Set(paths)].map((path) => `function ${path} { ${withProbe} command ${path} "$@"; }`).join('\n');
}

function setUpScript(command: string, scratch: ScratchDir, additions: EnvAdditions): string {
  const inScratch = (name: string) => shellQuote(join(scratch.seen, name));
  const named = pathLikeWords(command).slice(0, MAX_SCRIPTS);
  return `${ADD_FUNCTION}
__longrein_watch() {
  local file text pattern program count=0 wrapped=() scripts=${shellQuote(command)}
  for file in ${named.map((word) => `${shellQuote(word)}{,/Makefile,/package.json}`).join(' ')} ${SCRIPT_GLOBS}; do
    [[ -f $file && -r $file ]] || continue
    ((++count <= ${MAX_SCRIPTS})) || break
    IFS= read -r -d '' -n ${MAX_SCRIPT_CHARS} text <"$file"
    scripts+=$'\\n'$text
  done
  ${probeLines(additions.python, PYTHON_LAUNCHERS)}
  # Under its permission model, Node would refuse to load the probe.
  if [[ $scripts != *' --permission '* && $scripts != *--experimental-permission* ]]; then
    ${probeLines(additions.node, 'node')}
  fi
  # The temp folder may be mounted with noexec.
  if [[ -x ${inScratch('wrapper')} ]]; then
    ${probeLines(additions.go, 'go gotestsum')}
    ${fitsGoFlags(scratch) ? '' : addCall(additions.goPath)}
    pattern='(cargo|CARGO).*( -q|--quiet|[|>])'
    [[ $scripts =~ $pattern ]] && wrapped+=(cargo)
    for program in \${wrapped[@]+"\${wrapped[@]}"}; do
      type -P "$program" >/dev/null && ln -s ../wrapper ${inScratch(WRAPPERS_DIR)}/"$program"
    done
    ((\${#wrapped[@]})) && ${addCall(additions.wrappers)}
  fi
  pwd -P >${inScratch(START_FILE)}
}
__longrein_watch || :
unset -f __longrein_watch __longrein_add
${wrapPythonsByPath(command, additions.python)}
`;
}

/** Returns the prelude: the shell line to run just before the check's command. */
export async function installProbes(command: string, scratch: ScratchDir): Promise<string> {
  const additions = createEnvAdditions(scratch);
  const files = {
    'additions.json': JSON.stringify(additions),
    'node.cjs': NODE_PROBE,
    'python/sitecustomize.py': SITECUSTOMIZE,
    'python/probe.py': PYTHON_PROBE,
    [goProbeFile(scratch)]: goProbeScript(scratch, additions),
    wrapper: programWrapperScript(scratch, additions),
    'set-up.sh': setUpScript(command, scratch, additions),
  };
  const folders = [RESULTS_DIR, WRAPPERS_DIR, 'python', 'go'];
  await Promise.all(folders.map((folder) => mkdir(join(scratch.real, folder))));
  await Promise.all(
    Object.entries(files).map(([name, text]) => writeFile(join(scratch.real, name), text, { mode: 0o700 })),
  );
  // The prelude does nothing if the command cannot reach the scratch directory, since a missing probe would break the
  // runner.
  return `if [ -w ${shellQuote(scratch.seen)} ]; then . ${shellQuote(join(scratch.seen, 'set-up.sh'))}; fi\n`;
}
