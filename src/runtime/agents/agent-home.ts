// Gives a sandboxed agent private folders in place of the user's. They have links to the user's settings, which stay read-only
// because they later run unconfined, and a copy of the login. The agent's sessions stay there for as long as the run is kept.
import { lstatSync, mkdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import type { Mount } from '../../core/workspace.ts';
import type { AgentFolder, ResolvedAgent } from '../../drivers/acp/known-agents.ts';
import type { Env } from '../../models/providers.ts';
import { entriesOf, statOf } from '../../util/paths.ts';
import { removeFolder } from '../../workspace/files/folders.ts';
import { type LoginCopy, removeLoginCopy, syncLogin } from './login-copy.ts';

const LOGIN_SYNC_MS = 1000;
/** Claude Code keeps its account among its state, beside the settings of MCP servers, which hold other services' secrets. */
const CLAUDE_STATE = '.claude.json';
const CLAUDE_ACCOUNT_FIELDS = ['oauthAccount', 'primaryApiKey', 'hasCompletedOnboarding'];

export interface AgentHome {
  env: Record<string, string>;
  mounts: Mount[];
  close(): void;
}

const userBaseOf = ({ variable, fallback }: AgentFolder, env: Env, home: string): string =>
  resolve(home, env[variable] || fallback);

function userPathOf(folder: AgentFolder, name: string, env: Env, home: string): string {
  if (name === CLAUDE_STATE && !env[folder.variable]) return join(home, name);
  return join(userBaseOf(folder, env, home), folder.within ?? '', name);
}

/** The paths of the user's settings and logins for this agent, whether or not they exist. */
export function userFilesOf(
  { folders = [] }: ResolvedAgent,
  env: Env,
  home: string,
): Record<'settings' | 'logins', string[]> {
  const pathsOf = (kind: 'settings' | 'logins'): string[] =>
    folders.flatMap((folder) => (folder[kind] ?? []).map((name) => userPathOf(folder, name, env, home)));
  return { settings: pathsOf('settings'), logins: pathsOf('logins') };
}

/** Makes a real directory, whatever an earlier process of the agent has left at that path. */
function makeFolder(path: string): string {
  if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory() === false) rmSync(path);
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return realpathSync(path);
}

function link(target: string, path: string): void {
  removeFolder(path);
  symlinkSync(target, path);
}

/** `provider`: of a login file that has an entry for each provider, the agent gets only this one. */
export function openAgentHome(
  agent: ResolvedAgent,
  place: string,
  { env, home, provider }: { env: Env; home: string; provider?: string },
): AgentHome {
  const variables: Record<string, string> = {};
  const mounts: Mount[] = [];
  const logins: LoginCopy[] = [];
  for (const folder of agent.folders ?? []) {
    const base = makeFolder(join(place, folder.variable.toLowerCase()));
    const own = folder.within ? makeFolder(join(base, folder.within)) : base;
    variables[folder.variable] = base;
    // A mount point cannot be replaced by a link while the agent runs.
    mounts.push({ path: base, access: 'rw' }, { path: own, access: 'rw' });
    const userBase = userBaseOf(folder, env, home);
    for (const { name } of folder.isShared ? entriesOf(userBase) : [])
      if (name !== folder.within) link(join(userBase, name), join(base, name));
    for (const name of folder.settings ?? []) {
      const path = userPathOf(folder, name, env, home);
      if (!statOf(path)) continue;
      link(realpathSync(path), join(own, name));
      mounts.push({ path: realpathSync(path), access: 'ro' });
    }
    for (const name of folder.logins ?? []) {
      const isShown = (field: string): boolean =>
        name === CLAUDE_STATE
          ? CLAUDE_ACCOUNT_FIELDS.includes(field)
          : field !== 'mcpOAuth' && field === (provider ?? field);
      const agreedFile = join(place, `agreed-${basename(name)}`);
      logins.push({ userFile: userPathOf(folder, name, env, home), copy: join(own, name), agreedFile, isShown });
    }
  }
  for (const name of agent.writes ?? []) {
    mkdirSync(join(home, name), { recursive: true, mode: 0o700 });
    mounts.push({ path: realpathSync(join(home, name)), access: 'rw' });
  }

  logins.forEach(syncLogin);
  function forEachLogin(act: (login: LoginCopy) => void): void {
    for (const login of logins) {
      try {
        act(login);
      } catch {} // The copy stays, so the next try, or the next start, hands its tokens back.
    }
  }
  const timer = setInterval(forEachLogin, LOGIN_SYNC_MS, syncLogin).unref();
  return {
    env: variables,
    mounts,
    close() {
      clearInterval(timer);
      forEachLogin(removeLoginCopy);
    },
  };
}
