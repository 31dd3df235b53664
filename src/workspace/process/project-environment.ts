// Puts a project's own programs on the PATH of its commands, and keeps them off the PATH of programs that Longrein runs
// for itself.

import { delimiter, isAbsolute, join } from 'node:path';
import type { Workspace } from '../../core/workspace.ts';
import { isInside, statOf } from '../../util/paths.ts';
import { shellQuote } from '../../util/shell.ts';

/**
 * Fills `__folders` with the directories to search, nearest first: from the working directory up to the project's, and
 * on to the root of its repository if it is in one. A dotfiles repository in the home directory does not count.
 */
const FIND_FOLDERS_SCRIPT = `
  case $PWD/ in "$__root"/*) __at=$PWD ;; *) __at=$__root ;; esac;
  while [ "$__at" != "$__root" ]; do __folders+=("$__at"); __at=\${__at%/*}; done;
  __folders+=("$__root");
  while [ -n "$__at" ] && [ ! -e "$__at/.git" ]; do __at=\${__at%/*}; __above+=("$__at"); done;
  if [ -n "$__at" ] && [ "$__at" != "\${HOME-}" ]; then __folders+=(\${__above[@]+"\${__above[@]}"}); fi;`;

/**
 * The project's own .venv and node_modules/.bin are added even if they do not exist yet, for a command that creates and
 * then uses them. A directory that is already on the PATH keeps its position.
 */
const EXTEND_PATH_SCRIPT = `
  if [ -z "$__keepsVenv" ]; then
    for __at in "\${__folders[@]}"; do
      for __each in "$__at"/{.venv,venv,*,.[!.]*}/pyvenv.cfg; do
        if [ -f "$__each" ]; then __venv=\${__each%/*}; break 2; fi;
      done;
    done;
    __bins=("\${__venv:-$__root/.venv}/bin");
    if [ -n "$__venv" ]; then export VIRTUAL_ENV=$__venv; fi;
  fi;
  for __at in "\${__folders[@]}"; do
    if [ "$__at" = "$__root" ] || [ -d "$__at/node_modules/.bin" ]; then __bins+=("$__at/node_modules/.bin"); fi;
  done;
  for __each in "\${__bins[@]}"; do
    case :$PATH: in *:"$__each":*) ;; *) [[ $__each = *:* ]] || __added+=$__each: ;; esac;
  done;
  export PATH=$__added$PATH;`;

const LOCALS = '__at __each __folders=() __above=() __bins=() __venv= __added=';

/**
 * Shell code to put before a command: it activates the virtual environment of the project in `folder`, and puts its
 * `node_modules/.bin` on the PATH. The search happens in the shell, so it sees the files as the command does. The code
 * starts no process, and has no line break, so the command's line numbers do not change.
 *
 * `folder` is an absolute path as commands see it. It defaults to the shell's working directory at that point.
 */
export function activateProjectScript(folder?: string, { keepsVirtualEnv = false } = {}): string {
  const root = folder === undefined ? `"\${PWD%/}"` : shellQuote(folder.replace(/\/$/, ''));
  const body = `${FIND_FOLDERS_SCRIPT}${EXTEND_PATH_SCRIPT}`.replace(/\n\s*/g, ' ');
  const locals = `__root=${root} __keepsVenv=${keepsVirtualEnv ? 'yes' : ''} ${LOCALS}`;
  return `__project() { local ${locals};${body} }; __project; unset -f __project; `;
}

/** `npx` and an activated virtual environment put directories on the PATH that a model can write to. */
const isProjectBinFolder = (folder: string): boolean =>
  !isAbsolute(folder) || /\/node_modules\/\.bin\/?$/.test(folder) || Boolean(statOf(join(folder, '../pyvenv.cfg')));

/** The environment for a program that Longrein runs on its own behalf, such as git or bubblewrap. */
export function withTrustedPath(
  env: Workspace['env'],
  isWritableByModel: (folder: string) => boolean = () => false,
): Workspace['env'] {
  if (env.PATH === undefined) return env;
  const trusted = env.PATH.split(delimiter).filter(
    (folder) => !isProjectBinFolder(folder) && !isWritableByModel(folder),
  );
  // An empty PATH would mean the working directory.
  return { ...env, PATH: trusted.join(delimiter) || '/usr/bin:/bin' };
}

/**
 * Shell code that sets the trusted PATH, for a command of Longrein's own that runs where the model's commands do. It is
 * empty for Docker, whose image has its own PATH.
 */
export function trustedPathScript({ env, root, sandbox }: Workspace): string {
  const { PATH } = withTrustedPath(env, (folder) => Boolean(sandbox) && isInside(root, folder));
  return PATH === undefined || PATH === env.PATH || sandbox?.name === 'Docker' ? '' : `PATH=${shellQuote(PATH)}; `;
}
