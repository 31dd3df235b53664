// Writes the probes into the scratch folder, and gives the shell line that makes runners load them.
//
// A probe travels in a variable such as PYTHONPATH. The project's scripts may get in the way of that in two ways:
// - One that sets the variable drops the probe. So a wrapper on the PATH adds it again as the program starts.
// - One that reads it, as in `PYTHONPATH ?= src`, would act differently if it were set. So only the wrapper sets it.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { quoted } from '../../util/shell.ts';
import { wordsOf } from './command.ts';
import { NODE_PROBE } from './probes/node.ts';
import { PYTHON_PROBE, SITECUSTOMIZE } from './probes/python.ts';
import { ADD_FUNCTION, addCall, goProbe, programWrapper } from './probes/wrappers.ts';
import {
  type Addition,
  type Additions,
  additionsFor,
  fitsGoFlags,
  goProbeFile,
  RESULTS_FOLDER,
  type Scratch,
  START_FILE,
  WRAPPERS_FOLDER,
} from './scratch.ts';

const SCRIPT_GLOBS =
  '{GNUm,M,m}akefile package.json [Jj]ustfile Taskfile.y*ml *.mk *.sh {packages,apps}/*/package.json {script,scripts,bin,ci,.ci}/*';
const MAX_SCRIPTS = 100;
const MAX_SCRIPT_CHARS = 65_536;
const PYTHON_LAUNCHERS = 'python python3 pytest coverage uv poetry pipenv pdm hatch';

function probeLines(addition: Addition, programs: string): string {
  const name = addition.variable;
  const isRead = `[$][{(]*${name}|${name} *[?+]=|def +${name}`;
  return `pattern=${quoted(isRead)}
  [[ $scripts =~ $pattern ]] || ${addCall(addition)}
  [[ $scripts != *${name}* ]] || wrapped+=(${programs})`;
}

function setUpScript(command: string, scratch: Scratch, additions: Additions): string {
  const inScratch = (name: string) => quoted(join(scratch.seen, name));
  const named = wordsOf(command).slice(0, MAX_SCRIPTS);
  return `${ADD_FUNCTION}
__longrein_watch() {
  local file text pattern program count=0 wrapped=() scripts=${quoted(command)}
  for file in ${named.map((word) => `${quoted(word)}{,/Makefile,/package.json}`).join(' ')} ${SCRIPT_GLOBS}; do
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
      type -P "$program" >/dev/null && ln -s ../wrapper ${inScratch(WRAPPERS_FOLDER)}/"$program"
    done
    ((\${#wrapped[@]})) && ${addCall(additions.wrappers)}
  fi
  pwd -P >${inScratch(START_FILE)}
}
__longrein_watch || :
unset -f __longrein_watch __longrein_add
`;
}

export async function installProbes(command: string, scratch: Scratch): Promise<string> {
  const additions = additionsFor(scratch);
  const files = {
    'additions.json': JSON.stringify(additions),
    'node.cjs': NODE_PROBE,
    'python/sitecustomize.py': SITECUSTOMIZE,
    'python/probe.py': PYTHON_PROBE,
    [goProbeFile(scratch)]: goProbe(scratch, additions),
    wrapper: programWrapper(scratch, additions),
    'set-up.sh': setUpScript(command, scratch, additions),
  };
  const folders = [RESULTS_FOLDER, WRAPPERS_FOLDER, 'python', 'go'];
  await Promise.all(folders.map((folder) => mkdir(join(scratch.real, folder))));
  await Promise.all(
    Object.entries(files).map(([name, text]) => writeFile(join(scratch.real, name), text, { mode: 0o700 })),
  );
  // A variable that names a probe which the command cannot reach would break the runner.
  return `if [ -w ${quoted(scratch.seen)} ]; then . ${quoted(join(scratch.seen, 'set-up.sh'))}; fi\n`;
}
