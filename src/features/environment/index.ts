// Describes the workspace and the machine to the model at the start, so that it need not spend steps on finding out.

import { readdirSync } from 'node:fs';
import { arch, type } from 'node:os';
import { isSubtask } from '../../core/children.ts';
import { message } from '../../core/events.ts';
import { defineFeature } from '../../core/feature.ts';
import type { Host } from '../../core/host.ts';
import { succeeded } from '../../core/workspace.ts';
import { findProgram } from '../../util/paths.ts';
import { clip, formatList, oneLine, pluralize } from '../../util/text.ts';
import { displayRoot } from '../../workspace/files/workspace-paths.ts';
import { trustedPathScript } from '../../workspace/process/project-environment.ts';

const TOOLCHAIN_PROGRAMS =
  'node npm pnpm yarn bun python3 python pip uv go cargo java mvn gradle gcc clang make cmake ruby php dotnet docker';
const GIT_TIMEOUT_MS = 3000;

/**
 * Prints the branch, up to 200 changed files and the last commit. `git status` must not write to the index, nor start a
 * file system monitor that the repository's config names.
 */
const GIT_STATE_COMMAND =
  'git --no-optional-locks -c core.fsmonitor=false status --short --branch 2>/dev/null | head -n 201; ' +
  "git log -1 --no-show-signature --format='## %h %s' 2>/dev/null; true";

export const findToolchains = (env: Host['workspace']['env']): string[] =>
  TOOLCHAIN_PROGRAMS.split(' ').filter((name) => findProgram(name, env));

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
    // A subtask goes without git's state, since it would have to start its sandbox for that alone.
    const gitLines = isSubtask(run.terms) ? [] : [`Git at the start: ${await describeGitState(host)}`];
    const lines = [
      `Workspace: ${displayRoot(host.workspace)}`,
      `System: ${type()} ${arch()}. Date: ${today()}`,
      ...gitLines,
      `Top level: ${listTopLevel(root)}`,
      `Installed: ${findToolchains(env).join(', ') || 'no common toolchain'}`,
    ];
    return { events: [message('environment', lines.join('\n'))] };
  },

  pinned: (own) => own.text,
});

/** Lists as many of the names as fit, and counts the rest. */
function listWithin(names: string[], maxChars: number): string {
  let chars = 0;
  for (const [index, name] of names.entries()) {
    chars += name.length + ', '.length;
    if (chars > maxChars) return formatList(names, index);
  }
  return formatList(names, names.length);
}

function listTopLevel(root: string): string {
  const entries = readdirSync(root, { withFileTypes: true }).filter(({ name }) => name !== '.git');
  const names = entries.map((entry) => clip(entry.name, 40) + (entry.isDirectory() ? '/' : '')).sort();
  const dotFiles = names.filter((name) => name.startsWith('.'));
  const others = names.filter((name) => !name.startsWith('.'));
  return listWithin([...others, ...dotFiles], 500) || 'empty';
}

async function describeGitState(host: Host): Promise<string> {
  if (!findProgram('git', host.workspace.env)) return 'not installed';
  const { end, output } = await host.run(GIT_STATE_COMMAND, {
    isInternal: true,
    timeoutMs: GIT_TIMEOUT_MS,
    keepAlive: true,
    prelude: trustedPathScript(host.workspace),
  });
  if (!succeeded(end)) return 'unknown';
  const [branchLine, ...lines] = output.split('\n');
  if (!branchLine) return 'not a repository';
  // The lines for the branch and for the commit start with "## ". A new repository has no commit.
  const commitLine = lines.at(-1)?.startsWith('## ') ? lines.at(-1) : undefined;
  const changes = (commitLine ? lines.slice(0, -1) : lines).map((line) => oneLine(line, 80));

  const branch = oneLine(branchLine.slice(3), 80);
  const commit = commitLine ? `, at ${oneLine(commitLine.slice(3), 80)}` : '';
  const total = changes.length >= 200 ? '200 or more files' : pluralize(changes.length, 'file');
  const state = changes.length ? `${total} uncommitted: ${listWithin(changes, 250)}` : 'clean';
  return `${branch}${commit}; ${state}`;
}
