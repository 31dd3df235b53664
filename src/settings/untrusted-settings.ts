// Decides which of a project's settings apply without trust: those that tighten a limit or a guard, or affect neither.
//
// A setting that has no rule here needs trust, so a new setting is safe by default.
import { DEFAULT_MAX_COST, DEFAULT_TASK_COST, DEFAULT_TASK_TIME } from '../core/budget.ts';
import { parseByteSize } from '../util/bytes.ts';
import { parseDuration } from '../util/duration.ts';
import type { Json } from '../util/json.ts';
import type { RunSettings } from './settings.ts';

/** Whether the project's value is safe. `userValue` is the value without the project's file: the user's, or the default. */
type TrustRule = (projectValue: Json, userValue: Json | undefined, userSettings: RunSettings) => boolean;

const MODES_STRICTEST_FIRST = ['read-only', 'ask', 'auto', 'full'];
/** Disabling these features only takes abilities from the model. The other features keep it on its task, or stop it. */
const ABILITIES = ['job', 'search', 'code-index', 'web', 'browser', 'made-tools', 'skills', 'mcp', 'memory', 'team'];

const always: TrustRule = () => true;
const ifUnset: TrustRule = (_, userValue) => userValue === undefined;
const onlySwitchesOn: TrustRule = (projectValue, userValue) => projectValue === true || !userValue;

const atMost =
  (amountOf: (text: string) => number, limitIfUnset = Infinity): TrustRule =>
  (projectValue, userValue) =>
    amountOf(String(projectValue)) <= (userValue === undefined ? limitIfUnset : amountOf(String(userValue)));

const ruleForEach = (names: string, rule: TrustRule): [string, TrustRule][] =>
  names.split(' ').map((name) => [name, rule]);

const RULES = new Map<string, TrustRule>([
  // These lists add to the user's.
  ...ruleForEach('deny ask protect', always),
  ...ruleForEach('effort keepSteps readLines showTools notes', always),
  ...ruleForEach('contextWindow maxOutputTokens team strategy', ifUnset),
  ...ruleForEach('planFirst review fresh', onlySwitchesOn),
  ...ruleForEach('maxSteps taskSteps cpu processes helpers helperDepth', atMost(Number)),
  ...ruleForEach('maxTime timeout cpuTime stallTimeout retryTime verifyTimeout', atMost(parseDuration)),
  ['maxCost', atMost(Number, DEFAULT_MAX_COST)],
  ['taskCost', atMost(Number, DEFAULT_TASK_COST)],
  ['taskTime', atMost(parseDuration, parseDuration(DEFAULT_TASK_TIME))],
  ['concurrency', atMost(Number, 1)],
  ['memory', onlyLowersMemory],
  ['permission', atMost((mode) => MODES_STRICTEST_FIRST.indexOf(mode))],
  ['preset', (projectValue, userValue) => projectValue === (userValue ?? 'swe-agent')],
  ['disable', onlyDisablesAbilities],
]);

/** A container has a memory limit even without the setting, so any value from the project might raise that limit. */
function onlyLowersMemory(projectValue: Json, userValue: Json | undefined, userSettings: RunSettings): boolean {
  const limitIfUnset = userSettings.sandbox === 'docker' ? 0 : Infinity;
  return atMost(parseByteSize, limitIfUnset)(projectValue, userValue, userSettings);
}

/** The project's `disable` list replaces the user's and that of the user's profile, so it must not drop any of theirs. */
function onlyDisablesAbilities(projectValue: Json, userValue: Json | undefined, { profile }: RunSettings): boolean {
  const projectList = projectValue as string[];
  const userList = (userValue ?? []) as string[];
  if (profile || !userList.every((name) => projectList.includes(name))) return false;
  return projectList.every((name) => userList.includes(name) || ABILITIES.includes(name));
}

/** `combined` is `userSettings` with the project's value of the setting `name` applied. */
export function appliesWithoutTrust(name: string, userSettings: RunSettings, combined: RunSettings): boolean {
  const value = combined[name];
  if (JSON.stringify(value) === JSON.stringify(userSettings[name])) return true;
  const rule = RULES.get(name);
  if (value === undefined || !rule) return false;
  return rule(value, userSettings[name], userSettings);
}
