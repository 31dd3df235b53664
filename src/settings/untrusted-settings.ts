// Which of a folder's settings count without trust: those that tighten a limit or a guard, and those that are neither.
//
// A setting that has no rule here needs trust, so a new one does until someone has thought about it.
import { DEFAULT_MAX_COST } from '../core/budget.ts';
import { bytesOf } from '../util/bytes.ts';
import { milliseconds } from '../util/duration.ts';
import type { Json } from '../util/json.ts';
import type { RunSettings } from './settings.ts';

/** `users` is the setting as it would be without the folder's file: the user's choice, or the default. */
type Rule = (folders: Json, users: Json | undefined, all: RunSettings) => boolean;

const MODES = ['read-only', 'ask', 'auto', 'full'];
/** Switching these off takes abilities from the model. The other parts keep it on its task, or stop it. */
const ABILITIES = ['job', 'search', 'code-index', 'web', 'browser', 'made-tools', 'skills', 'mcp', 'memory', 'team'];

const always: Rule = () => true;
const ifUnset: Rule = (_, users) => users === undefined;
const onlyOn: Rule = (folders, users) => folders === true || !users;

/** `unset` is the limit that holds where the setting has no value. */
const atMost =
  (amountOf: (text: string) => number, unset = Infinity): Rule =>
  (folders, users) =>
    amountOf(String(folders)) <= (users === undefined ? unset : amountOf(String(users)));

const each = (names: string, rule: Rule): [string, Rule][] => names.split(' ').map((name) => [name, rule]);

const RULES = new Map<string, Rule>([
  // These lists add to the user's.
  ...each('deny ask protect', always),
  ...each('effort keepSteps readLines showTools notes', always),
  ...each('contextWindow maxOutputTokens team strategy', ifUnset),
  ...each('planFirst review fresh', onlyOn),
  ...each('maxSteps cpu processes helpers helperDepth', atMost(Number)),
  ...each('maxTime timeout cpuTime stallTimeout retryTime verifyTimeout', atMost(milliseconds)),
  ['maxCost', atMost(Number, DEFAULT_MAX_COST)],
  ['concurrency', atMost(Number, 1)],
  // A container has a limit on memory without the setting.
  ['memory', (folders, users, all) => atMost(bytesOf, all.sandbox === 'docker' ? 0 : Infinity)(folders, users, all)],
  ['permission', atMost((mode) => MODES.indexOf(mode))],
  ['preset', (folders, users) => folders === (users ?? 'swe-agent')],
  ['disable', onlyTakesAbilities],
]);

/** The folder's list replaces the user's, and that of their profile. */
function onlyTakesAbilities(folders: Json, users: Json | undefined, { profile }: RunSettings): boolean {
  const [next, old] = [folders, users ?? []] as [string[], string[]];
  const keepsUsers = !profile && old.every((part) => next.includes(part));
  return keepsUsers && next.every((part) => old.includes(part) || ABILITIES.includes(part));
}

/** `users` are the settings without the folder's file, and `both` with it. */
export function countsWithoutTrust(name: string, users: RunSettings, both: RunSettings): boolean {
  const value = both[name];
  if (JSON.stringify(value) === JSON.stringify(users[name])) return true;
  return value !== undefined && (RULES.get(name)?.(value, users[name], users) ?? false);
}
