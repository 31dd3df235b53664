// What the model and the user are told about the setup command.

import { type CommandEnd, describeEnd, type Sandbox } from '../../../core/workspace.ts';
import { oneLine } from '../../../util/text.ts';

export const ranAlready = (command: string): string =>
  `The harness has set the workspace up with: ${oneLine(command, 300)}`;

export const SERVER_ENDED =
  'The set-up left a process running, which has been ended. Each check runs in a sandbox of its own, so start a server from the --verify command.';

export function failed(end: CommandEnd, output: string, sandbox: Sandbox | undefined): string {
  return [`The set-up failed (${describeEnd(end)}).`, output.trimEnd(), adviceAfterFailure(end, sandbox)]
    .filter(Boolean)
    .join('\n');
}

function adviceAfterFailure(end: CommandEnd, sandbox: Sandbox | undefined): string {
  const flags = (sandbox?.takeRefused() ?? []).map((host) => `--allow-host ${host}`).join(' ');
  if (flags) return `The sandbox refused a connection. To open it, add ${flags}`;
  if (end.how === 'timeout')
    return 'It has as long as a check does. Raise --verify-timeout, or start what never ends from the --verify command.';
  // The sandbox cannot name the host of a program that ignores the proxy, so the advice here is general.
  const network = sandbox
    ? ` If it downloads anything, name each host with --allow-host (network: ${sandbox.hosts}).`
    : '';
  return `Fix the --setup command, and try again.${network}`;
}
