// Putting a run's list of features together: the built-in ones, the plugins', and those of the library's caller.

import type * as z from 'zod';
import type { BuiltinFeature, OpenFeature } from '../core/builtin-feature.ts';
import { isSubtask } from '../core/children.ts';
import { type Driver, findDriver } from '../core/driver.ts';
import type { Feature } from '../core/feature.ts';
import { mayUse } from '../core/roles.ts';
import { AGENT_DRIVER, type RunState } from '../core/state.ts';
import { type Relay, specOf, type Tool } from '../core/tool.ts';
import { type Extensions, NO_EXTENSIONS } from '../extensions/installed.ts';
import { smallModel } from '../features/small-model/index.ts';
import { simplifyTools } from '../features/small-model/tools.ts';
import { createSettingsSchema, settingsOf } from '../settings/settings.ts';
import { TOO_MUCH_FOR_SMALL_MODELS } from '../tuning/presets.ts';
import { UsageError } from '../util/errors.ts';
import type { Builtins, LibraryExtensions } from './contracts.ts';

const MAX_NAMED_TOOLS = 30;

/** The model loop has no state of its own, so its name stays free for users' features. */
const driversWithState = ({ drivers }: Builtins): Driver[] => drivers.filter(({ name }) => name !== AGENT_DRIVER);

/** The features and drivers without their live parts: enough to read a stored run, or to know the settings. */
export function featureDefinitions(builtins: Builtins, users: Feature[] = []): BuiltinFeature<Extensions>[] {
  return [...builtins.beforeUsers, ...driversWithState(builtins), ...users, ...builtins.afterUsers];
}

/** The schema of all settings, with those of the plugins' features. */
export const settingsSchema = (
  builtins: Builtins,
  { features }: Pick<Extensions, 'features'> = NO_EXTENSIONS,
): z.ZodObject => createSettingsSchema(featureDefinitions(builtins, features));

/** The features for one run. They start no process until a hook or a tool needs one. */
export function openFeatures(
  builtins: Builtins,
  extensions: Extensions = NO_EXTENSIONS,
  { tools = [], features = [] }: LibraryExtensions = {},
): OpenFeature[] {
  const open = (feature: BuiltinFeature<Extensions>): OpenFeature =>
    feature.open ? { ...feature, ...feature.open(extensions) } : feature;
  const all = featureDefinitions(
    { ...builtins, beforeUsers: builtins.beforeUsers.map(open), afterUsers: builtins.afterUsers.map(open) },
    [...extensions.features, ...features, ...(tools.length ? [featureForTools(tools)] : [])],
  );
  checkNames('feature', ['user', ...all.map(({ name }) => name)]);
  checkNames(
    'tool',
    toolsOf(all).map(({ name }) => name),
  );
  for (const tool of tools) checkInput(tool);
  return all;
}

export const toolsOf = (features: readonly Feature[]): (Tool | Relay)[] => features.flatMap(({ tools = [] }) => tools);

export function requireDriver({ drivers }: Builtins, run: Pick<RunState, 'driver'>): Driver {
  const driver = findDriver(drivers, run);
  if (!driver) throw new UsageError(`This Longrein cannot drive the ${run.driver}. Upgrade it.`);
  return driver;
}

/** The features whose hooks run, and their tools. One that is switched off still reduces events, so that it can be switched on again. */
export function enabledFeatures(
  builtins: Builtins,
  all: readonly OpenFeature[],
  run: Pick<RunState, 'settings' | 'driver' | 'terms'>,
): { features: OpenFeature[]; tools: (Tool | Relay)[] } {
  const { showTools = [], toolDescriptions = {}, preset } = settingsOf(run);
  const driver = requireDriver(builtins, run);
  const disabled = disabledNames(run);
  const features = all.filter(({ name }) => !disabled.includes(name) && isUsedBy(driver, name, builtins));

  function adjusted(tool: Tool | Relay): Tool | Relay {
    const description = toolDescriptions[tool.name];
    const isShown = showTools.includes(tool.name);
    if (!description && !isShown) return tool;
    return { ...tool, ...(isShown && { deferred: false }), ...(description && { description }) };
  }
  const tools = toolsOf(features).filter(({ name }) => !disabled.includes(name) && mayUse(run.terms, name));
  const shown = tools.map(adjusted);
  return { features, tools: preset === 'small' ? simplifyTools(shown) : shown };
}

/** Names of features and of tools. */
function disabledNames(run: Pick<RunState, 'settings' | 'terms'>): string[] {
  const { disable: named = [], preset, verify, reviews, protect } = settingsOf(run);
  const disable = [...named, ...(preset === 'small' ? TOO_MUCH_FOR_SMALL_MODELS : [smallModel.name])];
  if (!isSubtask(run.terms)) return disable;
  // A child's changes are in its parent's snapshots. It needs its own only to be checked or reviewed, to restore files,
  // or if its parent is a queue, which takes none.
  const needsSnapshots = verify || reviews || run.terms?.queued || (protect && !run.terms?.member);
  return [...disable, 'prompt-hooks', ...(needsSnapshots ? [] : ['changes'])];
}

function isUsedBy(driver: Driver, name: string, builtins: Builtins): boolean {
  if (driversWithState(builtins).some((each) => each.name === name)) return name === driver.name;
  if (driver.features === 'all') return true;
  return driver.features.some((group) => builtins.groups[group].some((feature) => feature.name === name));
}

function featureForTools(tools: Tool[]): Feature {
  const deferred = tools.filter((tool) => tool.deferred).map(({ name }) => name);
  const prompt = deferred.length
    ? `tool_search also finds: ${deferred.slice(0, MAX_NAMED_TOOLS).join(', ')}.`
    : undefined;
  return { name: 'own-tools', tools, prompt };
}

function checkNames(kind: string, names: string[]): void {
  const illegal = names.find((name) => !/^[a-z_][\w-]{0,63}$/i.test(name));
  if (illegal !== undefined) {
    throw new UsageError(
      `"${illegal}" cannot name a ${kind}. Use up to 64 letters, digits, _ and -, starting with a letter.`,
    );
  }
  const duplicate = names.find((name, index) => names.indexOf(name) !== index);
  if (duplicate) throw new UsageError(`The ${kind} name "${duplicate}" is taken. Choose another.`);
}

function checkInput(tool: Tool): void {
  if (specOf(tool).parameters.type !== 'object')
    throw new UsageError(`The input of the tool ${tool.name} must be a z.object.`);
}
