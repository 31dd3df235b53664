// Tells the model where it is, so that its first steps need not be spent on finding out.
import { readdirSync } from 'node:fs';
import { arch, type } from 'node:os';
import { isSubtask } from '../../core/children.ts';
import { message } from '../../core/events.ts';
import { defineFeature } from '../../core/feature.ts';
import type { Host } from '../../core/host.ts';
import { succeeded } from '../../core/workspace.ts';
import { findProgram, nameOfRoot } from '../../util/paths.ts';
import { clip, count, listed, oneLine } from '../../util/text.ts';
import { trustedPath } from '../../workspace/process/project-environment.ts';

const PROGRAMS =
  'node npm pnpm yarn bun python3 python pip uv go cargo java mvn gradle gcc clang make cmake ruby php dotnet docker';
const GIT_MS = 3000;

/** The status must not write to the index, and a repository's own settings must not start a monitor. */
const GIT_STATE =
  'git --no-optional-locks -c core.fsmonitor=false status --short --branch 2>/dev/null | head -n 201; ' +
  "git log -1 --no-show-signature --format='## %h %s' 2>/dev/null; true";

export const toolchainsIn = (env: Host['workspace']['env']): string[] =>
  PROGRAMS.split(' ').filter((name) => findProgram(name, env));

export const today = (): string => new Date().toISOString().slice(0, 10);

export const environment = defineFeature({
  name: 'environment',
  initial: { text: '' },
  reduce(own, event) {
    if (event.type === 'run.forked') return { text: '' };
    return event.type === 'message' && event.from === 'environment' ? { text: event.text } : own;
  },

  async onStart({ own, run, host }) {
    if (own.text) return {};
    const { root, env } = host.workspace;
    const lines = [
      `Workspace: ${nameOfRoot(host.workspace)}`,
      `System: ${type()} ${arch()}. Date: ${today()}`,
      // For this alone, a child would have to start its sandbox.
      ...(isSubtask(run.terms)
        ? []
        : [`Git at the start: ${findProgram('git', env) ? await gitState(host) : 'not installed'}`]),
      `Top level: ${topLevel(root)}`,
      `Installed: ${toolchainsIn(env).join(', ') || 'no common toolchain'}`,
    ];
    return { events: [message('environment', lines.join('\n'))] };
  },

  pinned: (own) => own.text,
});

function listedWithin(names: string[], characters: number): string {
  let room = characters;
  const tooMany = names.findIndex((name) => {
    room -= name.length + 2;
    return room < 0;
  });
  return listed(names, tooMany < 0 ? names.length : tooMany);
}

function topLevel(root: string): string {
  const entries = readdirSync(root, { withFileTypes: true }).filter(({ name }) => name !== '.git');
  const names = entries.map((entry) => clip(entry.name, 40) + (entry.isDirectory() ? '/' : '')).sort();
  const hidden = names.filter((name) => name.startsWith('.'));
  return listedWithin([...names.filter((name) => !name.startsWith('.')), ...hidden], 500) || 'empty';
}

async function gitState(host: Host): Promise<string> {
  const { end, output } = await host.run(GIT_STATE, {
    isInternal: true,
    timeoutMs: GIT_MS,
    keepAlive: true,
    prelude: trustedPath(host.workspace),
  });
  if (!succeeded(end)) return 'unknown';
  const [branch, ...rest] = output.split('\n');
  if (!branch) return 'not a repository';
  const commit = rest.at(-1)?.startsWith('## ') ? `, at ${oneLine(rest.pop()?.slice(3) ?? '', 80)}` : '';
  const changes = listedWithin(
    rest.map((line) => oneLine(line, 80)),
    250,
  );
  const total = rest.length >= 200 ? '200 or more files' : count(rest.length, 'file');
  const state = rest.length ? `${total} uncommitted: ${changes}` : 'clean';
  return `${oneLine(branch.slice(3), 80)}${commit}; ${state}`;
}
