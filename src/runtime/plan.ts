// Deciding a new run: its settings from every layer, its extensions and features, and its model. Nothing is recorded here.

import { randomBytes } from 'node:crypto';
import { MASK_PATTERN } from '../core/secrets/masker.ts';
import { AGENT_DRIVER } from '../core/state.ts';
import { agentEnvSecrets, agentOf, driverForTask } from '../drivers/acp/contract.ts';
import { addProfileModule, type Extensions, loadExtensions } from '../extensions/installed.ts';
import { mcpServerSecrets } from '../features/mcp/config.ts';
import { gatewayNotice, modelFromKeys } from '../models/endpoint.ts';
import { resolveLocalModelId } from '../models/local/download.ts';
import { flagOf, type RunSettings, resolveSettings } from '../settings/settings.ts';
import { loadSettings } from '../settings/trust.ts';
import { applyTuning } from '../settings/tuning.ts';
import { findUnknownTool } from '../tuning/profile.ts';
import { UsageError } from '../util/errors.ts';
import { didYouMean } from '../util/fields.ts';
import { formatBytes } from '../util/text.ts';
import { withLinkTargets } from '../workspace/files/link-targets.ts';
import { agentNotices } from './agents/checks.ts';
import { checkAttachments } from './attachments.ts';
import type { DriverInput, LaunchOptions, RunPlan } from './contracts.ts';
import { defaultPreset, SMALL_PRESET_NOTICE } from './default-preset.ts';
import { openFeatures, requireDriver, settingsSchema, toolsOf } from './features.ts';
import { defaultModelId, defaultNoteStyle } from './models.ts';
import { checkRuleNames } from './rule-names.ts';

export const MAX_TASK_CHARS = 4e6;

export const newRunId = (): string => randomBytes(5).toString('hex');

export async function planRun(task: string, options: LaunchOptions, input?: DriverInput): Promise<RunPlan> {
  checkUserText('task', task);
  const { app, id = newRunId(), isAttended, images, attachments } = options;

  const installed = await loadExtensionsFor(app.folder, options);
  const schema = settingsSchema(app.builtins, { features: [...installed.features, ...(options.features ?? [])] });
  const { layers, claudeLayers, warning } = await loadSettings(app, schema, options.settings, options.trust);
  const driver = requireDriver(app.builtins, { driver: input?.name ?? driverForTask(resolveSettings(schema, layers)) });
  const usesModelLoop = driver.name === AGENT_DRIVER;
  checkAttachments(images, { usesModelLoop, isLocal: options.runner?.isLocal ?? true });
  const isProfileNamed = options.settings.some(({ name, value }) => name === 'profile' && value);
  // A strategy and an A/B arm are chosen by the task, and only for the model loop.
  const defaults = Object.entries(input?.defaults ?? {}).map(([name, value]) => ({ name, value, source: 'A default' }));
  const preset = usesModelLoop && !options.model ? defaultPreset(app, schema, layers) : [];
  const tuned = await applyTuning(
    app,
    schema,
    [...defaults, ...layers, ...preset],
    usesModelLoop ? { task, isProfileNamed } : {},
  );
  const given: RunSettings = { ...tuned.settings, ...input?.limits?.(tuned.settings) };
  given.notes = defaultNoteStyle(given);
  // Links are read once, so that one which the run makes cannot change what is protected.
  if (given.protect) given.protect = withLinkTargets(app.folder, given.protect);

  const extensions = await addProfileModule(app, installed, given);
  const features = openFeatures(app.builtins, extensions, options);
  const tools = toolsOf(features).map(({ name }) => name);
  const unknown = findUnknownTool(given, tools);
  if (unknown) throw new UsageError(`There is no tool "${unknown}" to show or describe. ${didYouMean(unknown, tools)}`);
  const ruleNotices = checkRuleNames(given, features, extensions, resolveSettings(schema, claudeLayers));

  app.masker.learn(app.folder, [...extensions.servers.flatMap(mcpServerSecrets), ...agentEnvSecrets(given, app.env)]);
  const picked = given.model || options.model || agentOf(given) ? undefined : modelFromKeys(app.env);
  const settings = settingsToRecord(given, options);
  const notices = [
    picked && `No model was named, and ${picked.variable} is set: using ${picked.id}.`,
    ...agentNotices(settings),
    settings.baseUrl || options.model || agentOf(settings) ? undefined : gatewayNotice(settings.model, app.env),
    warning,
    preset.length > 0 && SMALL_PRESET_NOTICE,
    ...tuned.notices,
    ...ruleNotices,
  ].filter((text): text is string => Boolean(text));
  return { id, task, images, attachments, driver, input, settings, extensions, features, isAttended, notices };
}

/** What the user has installed for that folder, with the caller's MCP servers in front. */
export async function loadExtensionsFor(folder: string, options: LaunchOptions): Promise<Extensions> {
  const { app, trust, servers = [] } = options;
  const extensions = await loadExtensions({ ...app, folder }, { trust });
  const others = extensions.servers.filter(({ name }) => !servers.some((server) => server.name === name));
  return { ...extensions, servers: [...servers, ...others] };
}

/** Fills in the model, and refuses a setting that holds a secret. */
export function settingsToRecord(given: RunSettings, { app, model: callers }: LaunchOptions): RunPlan['settings'] {
  const model = callers?.id ?? resolveLocalModelId(given.model ?? defaultModelId(app.env, agentOf(given)), app.folder);
  const settings = { ...given, model };
  for (const [name, value] of Object.entries(settings)) {
    if (!MASK_PATTERN.test(app.masker.evident(JSON.stringify(value ?? '')))) continue;
    throw new UsageError(
      `${flagOf(name)} holds a secret, which would be recorded. Put it in a variable, and name that with --pass-env.`,
    );
  }
  return settings;
}

export function checkUserText(what: 'task' | 'message', text: string): void {
  if (typeof text !== 'string' || !text.trim()) throw new UsageError(`The ${what} is empty. Say what is to be done.`);
  if (text.length > MAX_TASK_CHARS)
    throw new UsageError(
      `The ${what} is longer than ${formatBytes(MAX_TASK_CHARS)}. Put the bulk in a file, and name that.`,
    );
}
