// Derives a child run's settings from its parent's. A child never has more rights than its parent.

import { isAbsolute, resolve } from 'node:path';
import type { Child } from '../core/children.ts';
import { type PermissionRule, parseRules, withPattern } from '../core/rules.ts';
import type { RunState } from '../core/state.ts';
import { pickProfileFields } from '../tuning/profile.ts';
import { moveCommands } from './origins.ts';
import { type RunSettings, settingsOf } from './settings.ts';

/** These settings describe how the parent goes about its own task, so they do not apply to a child's. */
const NOT_INHERITED = {
  worktree: undefined,
  publish: undefined,
  planFirst: undefined,
  strategy: undefined,
  attempts: undefined,
  split: undefined,
};

export function deriveChildSettings(
  { settings: requested = {}, folder, terms }: Child,
  parent: Readonly<RunState>,
  home: string,
): RunSettings {
  const inherited = settingsOf(parent);
  const { model = parent.model, verify, protect, permission, team } = requested as RunSettings;
  const settings: RunSettings = { ...inherited, ...NOT_INHERITED, model, verify, team };
  Object.assign(settings, deriveReviews(requested as RunSettings, inherited, Boolean(terms.apart)));
  if (requested.agent && requested.agent !== inherited.agent) {
    // The name of a model, and a key, are meant for the parent's agent alone.
    Object.assign(settings, { agent: requested.agent, agentModel: undefined, agentEnv: undefined });
  }
  if (requested.agentModel) settings.agentModel = String(requested.agentModel);

  // The queue has chosen these among the user's and the task's own. None of them gives a right.
  if (terms.queued) Object.assign(settings, requested);
  if (terms.apart) {
    const { profile, notes } = requested;
    Object.assign(settings, pickProfileFields(requested), { profile, notes, sharedMemory: undefined });
  }
  if (requested.image) {
    const { image, cpu = inherited.cpu, memory = inherited.memory } = requested;
    // Docker cannot enforce allowed hosts. A container reaches only the Docker network that the user has chosen, if any.
    Object.assign(settings, { sandbox: 'docker', image, cpu, memory, allowHost: undefined });
  }
  if (protect) appendTo(settings, 'protect', protect);
  if (permission === 'read-only') {
    settings.permission = permission;
    // A read-only child keeps the parent's open network, and its commands still need approval if the parent's do.
    if (inherited.permission === 'full') appendTo(settings, 'allowHost', ['*']);
    if (inherited.permission === 'ask') appendTo(settings, 'ask', ['bash']);
  }
  if (folder && folder !== parent.folder) {
    rebasePaths(settings, inherited, parent.folder, home);
    if (!terms.apart) Object.assign(settings, moveCommands(settings, [{ from: parent.folder, to: folder }], home));
  }
  return settings;
}

/**
 * A child is reviewed only if its parent asks for that, or if it is an eval's trial, which runs as a user's run would.
 * A review that only a driver's default asks for, and not the user, does not hold the work up for want of a verdict.
 */
function deriveReviews(requested: RunSettings, inherited: RunSettings, isTrial: boolean): Partial<RunSettings> {
  const reviews = requested.reviews ?? (isTrial ? inherited.reviews : undefined);
  const isDriversDefault = Boolean(reviews) && inherited.reviews === undefined && !isTrial;
  const allowUnreviewed = requested.allowUnreviewed ?? inherited.allowUnreviewed ?? (isDriversDefault || undefined);
  return { reviews, allowUnreviewed };
}

function appendTo(settings: RunSettings, list: 'protect' | 'allowHost' | 'ask' | 'deny', values: string[]): void {
  settings[list] = [...(settings[list] ?? []), ...values];
}

/** The inherited paths start at `parentRoot`. This makes them hold for a child that works in another directory. */
function rebasePaths(settings: RunSettings, inherited: RunSettings, parentRoot: string, home: string): void {
  for (const list of ['deny', 'ask'] as const) {
    const rules = parseRules(inherited[list]).flatMap((rule) => rebaseRule(rule, parentRoot, home));
    if (rules.length) appendTo(settings, list, rules);
  }
  const hidingRules = rulesHidingParentFiles(inherited, parentRoot);
  if (hidingRules.length) appendTo(settings, 'deny', hidingRules);

  const isRelative = (path: string): boolean => !isAbsolute(path) && !path.startsWith('~');
  settings.mount = inherited.mount?.map((path) => (isRelative(path) ? resolve(parentRoot, path) : path));
}

/** A child can see its parent's directory, so the files that are hidden from the parent must be hidden there too. */
function rulesHidingParentFiles({ deny }: RunSettings, parentRoot: string): string[] {
  return parseRules(deny).flatMap((rule) => {
    const { kind, pattern } = rule;
    if (kind !== 'read' || pattern.startsWith('~') || pattern.startsWith(`${parentRoot}/`)) return [];
    // A bare name matches at any depth. Any other pattern, even one that begins with /, may be meant from the root.
    const isBareName = /^(?:\.\/)?[^/]+\/?$/.test(pattern);
    const fromRoot = isBareName ? `**/${pattern}` : `./${pattern}`;
    return [withPattern(rule, resolve(parentRoot, fromRoot))];
  });
}

/** A rule that names files of the parent's directory by their absolute path holds for the child's copies of them too. */
function rebaseRule(rule: PermissionRule, parentRoot: string, home: string): string[] {
  const { kind, pattern } = rule;
  if (kind !== 'read' && kind !== 'write') return [];
  if (pattern.startsWith('../')) return [withPattern(rule, resolve(parentRoot, pattern))];
  const path = pattern.replace(/^~(?=\/)/, home);
  if (!isAbsolute(path)) return [];
  if (path.startsWith(`${parentRoot}/`)) return [withPattern(rule, path.slice(parentRoot.length + 1))];
  const [globBase = '', ...rest] = path.split('/**/');
  const reachesIntoRoot = rest.length > 0 && `${parentRoot}/`.startsWith(`${globBase}/`);
  return reachesIntoRoot ? [withPattern(rule, `**/${rest.join('/**/')}`)] : [];
}
