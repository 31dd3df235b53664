// The one list of features, in the order in which their hooks run and their prompt sections stand.
import { isSubtask } from '../core/children.ts';
import type { Feature } from '../core/feature.ts';
import { mayUse } from '../core/roles.ts';
import type { RunState } from '../core/state.ts';
import { type Relay, specOf, type Tool } from '../core/tool.ts';
import { command } from '../drivers/command/index.ts';
import { evaluation } from '../drivers/eval/index.ts';
import { evolution } from '../drivers/evolve/index.ts';
import { graph } from '../drivers/graph/index.ts';
import { project } from '../drivers/project/index.ts';
import { type Extensions, loginsOf, NOTHING } from '../extensions/installed.ts';
import { blocked } from '../features/blocked/index.ts';
import { budget } from '../features/budget/index.ts';
import { protect } from '../features/check/protect/index.ts';
import { setup } from '../features/check/setup/index.ts';
import { verify } from '../features/check/verify/index.ts';
import { compaction } from '../features/compaction/index.ts';
import { environment } from '../features/environment/index.ts';
import { gitGuard } from '../features/git-guard/index.ts';
import { hints } from '../features/hints/index.ts';
import { hooks, promptHooks } from '../features/hooks/index.ts';
import { instructions } from '../features/instructions/index.ts';
import { mcp } from '../features/mcp/index.ts';
import { memory } from '../features/memory/index.ts';
import { permissions } from '../features/permissions/index.ts';
import { plan } from '../features/plan/index.ts';
import { recall } from '../features/recall/index.ts';
import { resumeNote } from '../features/resume-note/index.ts';
import { retry } from '../features/retry/index.ts';
import { scriptTools } from '../features/script-tools/index.ts';
import { secrets } from '../features/secrets/index.ts';
import { skills } from '../features/skills/index.ts';
import { stall } from '../features/stall/index.ts';
import { startApp } from '../features/start-app/index.ts';
import { steering } from '../features/steering/index.ts';
import { strategy } from '../features/strategy/index.ts';
import { outcomes } from '../features/strategy/outcomes.ts';
import { assignment } from '../features/subagents/assignment.ts';
import { team } from '../features/subagents/index.ts';
import { systemPrompt } from '../features/system-prompt/index.ts';
import { toolRetry } from '../features/tool-retry/index.ts';
import { undo } from '../features/undo/index.ts';
import { worktree } from '../features/worktree/index.ts';
import type { RunSettings } from '../settings/settings.ts';
import { browser } from '../tools/browser/index.ts';
import { codeIndex } from '../tools/code-index/index.ts';
import { deferredTools } from '../tools/deferred.ts';
import { files } from '../tools/files/index.ts';
import { search } from '../tools/search/index.ts';
import { shell } from '../tools/shell/index.ts';
import { web } from '../tools/web/index.ts';
import { OPTIONAL } from '../tuning/presets.ts';
import { UsageError } from '../util/errors.ts';
import type { JsonObject } from '../util/json.ts';
import { version } from '../util/version.ts';

export interface LibraryExtensions {
  tools?: Tool[];
  features?: Feature[];
}

/** A new list for each run: some features hold processes or work in progress. */
export function featuresWith(
  { tools = [], features = [] }: LibraryExtensions = {},
  extensions: Extensions = NOTHING,
): Feature[] {
  const all = [
    systemPrompt,
    blocked,
    // Before anything that takes time, so that its deadline covers that too.
    budget,
    resumeNote,
    secrets,
    hooks(extensions.hooks),
    permissions,
    // Before the last snapshot and a worktree's commit, so that neither holds what it takes out.
    gitGuard,
    undo(),
    environment,
    instructions,
    memory(extensions.place),
    shell(),
    files,
    search,
    deferredTools,
    codeIndex(),
    plan,
    strategy(),
    outcomes(extensions.place.home),
    recall,
    hints,
    stall,
    web(),
    browser(),
    toolRetry,
    team(extensions),
    graph,
    project,
    command,
    evaluation,
    evolution(extensions.place.home),
    ...extensions.features,
    ...features,
    // What follows still has its prompt section when a plugin has replaced those above.
    ...(tools.length ? [ownTools(tools)] : []),
    scriptTools(extensions.tools),
    retry,
    protect,
    setup,
    verify,
    startApp,
    assignment,
    worktree,
    // Late, so that what was sent during a wait or a check is not left behind.
    steering,
    promptHooks(extensions.hooks),
    skills(extensions.skills),
    mcp({ servers: extensions.servers, logins: loginsOf(extensions), version }),
    // Last, when all that the next request holds is known.
    compaction,
  ];
  checkNames('feature', ['user', ...all.map(({ name }) => name)]);
  checkNames(
    'tool',
    toolsOf(all).map(({ name }) => name),
  );
  for (const tool of tools) checkInput(tool);
  return all;
}

/** The setting `prompts` replaces a section by its feature's name, and adds those of other names. One that is off stays out. */
export function systemPromptOf(features: readonly Feature[], settings: JsonObject): string {
  const { prompts = {} } = settings as RunSettings;
  const added = Object.keys(prompts).filter((name) => !OPTIONAL.some((each) => each === name));
  const sections = sectionsOf(features);
  return [...Object.keys(sections), ...added.filter((name) => !(name in sections))]
    .map((name) => prompts[name] ?? sections[name])
    .filter(Boolean)
    .join('\n\n');
}

export function sectionsOf(features: readonly Feature[]): Record<string, string> {
  const first = Math.max(
    0,
    features.findLastIndex(({ replacesPrompt }) => replacesPrompt),
  );
  return Object.fromEntries(features.slice(first).flatMap(({ name, prompt }) => (prompt ? [[name, prompt]] : [])));
}

export const toolsOf = (features: readonly Feature[]): (Tool | Relay)[] => features.flatMap(({ tools = [] }) => tools);

/** A feature that is switched off still folds its events, so that it can be switched on again. */
export function enabled(
  all: readonly Feature[],
  { settings, program, terms }: Pick<RunState, 'settings' | 'program' | 'terms'>,
): { features: Feature[]; tools: (Tool | Relay)[] } {
  const { disable = [], verify, protect, showTools = [], toolDescriptions = {} } = settings as RunSettings;
  // A child's changes are in its parent's snapshots. It needs its own only to judge by a check, or to restore files.
  const needsSnapshots = verify || (protect && !terms?.member);
  const off = [disable, isSubtask(terms) ? ['prompt-hooks', ...(needsSnapshots ? [] : ['changes'])] : []].flat();
  const { uses = [] } = all.find(({ name }) => name === program) ?? {};
  const isOn = ({ name }: { name: string }): boolean => !off.includes(name);
  const isNeeded = (feature: Feature): boolean =>
    program ? feature.name === program || uses.includes(feature.name) : !feature.program;
  const features = all.filter(isOn).filter(isNeeded);
  const tools = toolsOf(features)
    .filter((tool) => isOn(tool) && mayUse(terms, tool.name))
    .map((tool) => (showTools.includes(tool.name) ? { ...tool, deferred: false } : tool))
    .map((tool) => (toolDescriptions[tool.name] ? { ...tool, description: toolDescriptions[tool.name] ?? '' } : tool));
  return { features, tools };
}

function ownTools(tools: Tool[]): Feature {
  const deferred = tools.filter((tool) => tool.deferred).map(({ name }) => name);
  const prompt = deferred.length ? `tool_search also finds: ${deferred.slice(0, 30).join(', ')}.` : undefined;
  return { name: 'own-tools', tools, prompt };
}

function checkNames(kind: string, names: string[]): void {
  const illegal = names.find((name) => !/^[a-z_][\w-]{0,63}$/i.test(name));
  if (illegal !== undefined) {
    throw new UsageError(
      `"${illegal}" cannot name a ${kind}. Use up to 64 letters, digits, _ and -, starting with a letter.`,
    );
  }
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) throw new UsageError(`The ${kind} name "${twice}" is taken. Choose another.`);
}

function checkInput(tool: Tool): void {
  if (specOf(tool).parameters.type !== 'object')
    throw new UsageError(`The input of the tool ${tool.name} must be a z.object.`);
}
