// The settings that a child takes from its parent. It never has more rights.

import { isAbsolute, resolve } from 'node:path';
import type { Child } from '../core/children.ts';
import { type Rule, rulesOf } from '../core/rules.ts';
import type { RunState } from '../core/state.ts';
import { tunedIn } from '../tuning/profile.ts';
import type { JsonObject } from '../util/json.ts';
import { movedCommands } from './origins.ts';
import type { RunSettings } from './settings.ts';
import { settingsOf } from './settings.ts';

/** These are about the parent's own task. */
const NOT_PASSED_ON = {
  worktree: undefined,
  planFirst: undefined,
  strategy: undefined,
  attempts: undefined,
  split: undefined,
};

export function settingsFor(
  { settings: asked = {}, folder, terms }: Child,
  parent: Readonly<RunState>,
  home: string,
): RunSettings {
  const given = settingsOf(parent);
  const { model = parent.model, verify, protect, permission, team } = asked as RunSettings;
  const settings: RunSettings = { ...given, ...NOT_PASSED_ON, model, verify, team };
  const more = (name: string, values: string[]): JsonObject => ({
    [name]: [...((settings[name] as string[] | undefined) ?? []), ...values],
  });

  if (terms.apart)
    Object.assign(settings, tunedIn(asked), { profile: asked.profile, notes: asked.notes, sharedMemory: undefined });
  if (asked.image) {
    const { image, cpu = given.cpu, memory = given.memory } = asked;
    // A container has its own way to the network, which the user may not have opened.
    Object.assign(settings, { sandbox: 'docker', image, cpu, memory, allowHost: undefined });
  }
  if (protect) Object.assign(settings, more('protect', protect));
  if (permission === 'read-only') {
    // It is confined, which must not close the web that was open, nor free the commands that were asked about.
    const kept = { full: more('allowHost', ['*']), ask: more('ask', ['bash']) }[given.permission ?? ''];
    Object.assign(settings, { permission }, kept);
  }
  if (folder && folder !== parent.folder) {
    // Paths in the settings start at the parent's root, and what they hide there stays hidden.
    const isRelative = (path: string): boolean => !isAbsolute(path) && !path.startsWith('~');
    const rules = rulesOf(given.deny).filter(({ kind, pattern }) => kind === 'read' && !pattern.startsWith('~'));
    // A path from / may also be meant from the root.
    const patterns = rules.map(({ pattern }) => pattern).filter((pattern) => !pattern.startsWith(`${parent.folder}/`));
    const there = patterns.map((pattern) => (/^(?:\.\/)?[^/]+\/?$/.test(pattern) ? `**/${pattern}` : `./${pattern}`));
    const hidden = there.map((pattern) => `read(${resolve(parent.folder, pattern)})`);
    for (const list of ['deny', 'ask'] as const) {
      const rules = rulesOf(given[list]).flatMap((rule) => rebased(rule, parent.folder, home));
      if (rules.length) Object.assign(settings, more(list, rules));
    }
    const mount = given.mount?.map((path) => (isRelative(path) ? resolve(parent.folder, path) : path));
    Object.assign(settings, { mount }, hidden.length ? more('deny', hidden) : {});
    if (!terms.apart) Object.assign(settings, movedCommands(settings, [{ from: parent.folder, to: folder }], home));
  }
  return settings;
}

/** A rule that names files of the parent's folder by their whole path holds for their copies too. */
function rebased({ kind, pattern }: Rule, root: string, home: string): string[] {
  if (kind !== 'read' && kind !== 'write') return [];
  if (pattern.startsWith('../')) return [`${kind}(${resolve(root, pattern)})`];
  const path = pattern.replace(/^~(?=\/)/, home);
  if (!isAbsolute(path)) return [];
  if (path.startsWith(`${root}/`)) return [`${kind}(${path.slice(root.length + 1)})`];
  const [above = '', ...rest] = path.split('/**/');
  return rest.length && `${root}/`.startsWith(`${above}/`) ? [`${kind}(**/${rest.join('/**/')})`] : [];
}
