// What the model and the user are told about permissions.
import { shellQuote } from '../../util/shell.ts';
import { formatList } from '../../util/text.ts';
import type { MovedPath } from './created-files.ts';

const OR_SAY_SO = 'If the task cannot be done without it, say so.';

export const deniedByRule = (rule: string): string =>
  `Denied by the user's rule ${rule}. Do not work round it: do the task without this. ${OR_SAY_SO}`;
export function movedForModel(moved: MovedPath[]): string {
  const paths = moved.map(({ path }) => path);
  return `Removed again: ${formatList(paths, 5)}. ${deniedByRule(moved[0]?.rule ?? '')}`;
}
export function movedForUser(moved: MovedPath[]): string {
  const moves = moved.map(({ path, keptAt }) => `${path} to ${keptAt}`);
  return `Made while a command ran, against a rule to deny, and moved away: ${formatList(moves, 5)}`;
}
export const deniedAsComputed = (rule: string): string =>
  `Denied: some of what this command line runs cannot be told from its text, so it might break the user's rule ${rule}. Write the commands out plainly, with no computed names and no script piped to a shell.`;
export const HIDDEN = `Denied: that path holds credentials or the harness's own data, which you may not read or write. For a file of the workspace, give its path from there, as in src/a.js. ${OR_SAY_SO}`;
export const GUARDED = `Denied: git's hooks and config, and Longrein's settings, are read-only. For git, pass settings with -c. ${OR_SAY_SO}`;
export const READ_ONLY = 'Denied: this run is read-only. Read what you need, and describe the change in your answer.';
export const NO_SANDBOX =
  'Denied: this run is read-only, and there is no sandbox to keep a command so. Use read, grep and find.';
export const deniedOutside = (path: string): string =>
  `Denied: ${path} is outside the workspace. Write in the workspace or the temporary folder. The user can open another folder with --mount FOLDER:rw. ${OR_SAY_SO}`;
export const deniedByUser = (reason: string | undefined): string =>
  `Denied by the user${reason ? `: ${reason}` : '. Do the task another way, or say why it cannot be done.'}`;

export function describeSandbox({
  isReadOnly,
  tmp,
  hosts,
}: {
  isReadOnly: boolean;
  tmp: string;
  hosts: string;
}): string {
  const files = isReadOnly
    ? `This run is read-only: only ${tmp} can be written.`
    : "Only the workspace and temporary files can be written; git's config and hooks cannot.";
  return `Commands run in a sandbox. ${files} Network: ${hosts}.`;
}
export const SANDBOX_GONE = 'Commands no longer run in a sandbox.';

const allowHostFlags = (hosts: string[]): string => hosts.map((host) => `--allow-host ${host}`).join(' ');
export const refusedForModel = (hosts: string[]): string =>
  `The sandbox refused a connection. Only the user can open it, with ${allowHostFlags(hosts)}. Do without it if you can; if not, say that the task needs that flag.`;
export const refusedForUser = (hosts: string[]): string =>
  `The sandbox refused a connection. To open it: ${allowHostFlags(hosts)}`;
export const NETWORK_CLOSED =
  'The network is closed but for the hosts that the user opens with --allow-host HOST, and those are reached only through $HTTPS_PROXY.';
export const READ_ONLY_FILES =
  'That path is read-only in the sandbox. Write in the workspace or the temporary folder; the user can open another with --mount FOLDER:rw.';

export const gitFolderClosed = (folder: string): string =>
  `.git leads to ${folder}, outside the workspace, so commands cannot commit. To let them: --mount ${shellQuote(`${folder}:rw`)}`;
export const noCommands = (problem: string): string => `No sandbox: ${problem}. Commands are denied.`;
export const fallbackToAsk = (problem: string): string =>
  `No sandbox: ${problem}. Every write, and every command that may do more than read the workspace, now needs your approval, and what you approve, like the check, runs unconfined. "longrein doctor" says more; --permission full asks nothing.`;

export const waitingForApproval = (what: string, run: string, always?: string): string =>
  `This needs your approval: ${what}\nAnswer with "longrein approve ${run}" or "longrein deny ${run}", and resume.${always ? `\n"approve --always" allows, in this project, ${always}.` : ''}`;
