// An action's footprint: everything that it read and wrote. A cached result is reused only while that is unchanged.
//
// An action has a footprint only if it used nothing but the tools named here, because there is no way to know what a
// shell command, a subagent or an MCP tool depends on.

import { readdirSync } from 'node:fs';
import { basename, relative } from 'node:path';
import type { RunEvent } from '../../core/events.ts';
import type { Host } from '../../core/host.ts';
import { servicesOf } from '../../core/services.ts';
import type { ToolResult } from '../../core/tool.ts';
import { findToolchains, today } from '../../features/environment/index.ts';
import { foldersVisited, isInstructionText } from '../../features/instructions/index.ts';
import { type LoadedFile, loadFile, locateFile } from '../../tools/files/load.ts';
import type { JsonObject } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';
import { digestOf } from '../../workspace/files/text-file.ts';

const READING_TOOLS = ['read', 'grep', 'find', 'fetch'];
const WRITING_TOOLS = ['write', 'edit'];
/** These tools neither read nor change anything outside the run. */
const INTERNAL_TOOLS = ['plan', 'compact', 'recall', 'tool_search'];
/**
 * The senders of messages that do not prevent caching. What they say is covered by the footprint or the cache key, or
 * follows from the run itself. The check (`verify`) runs again on a cache hit.
 */
const CACHEABLE_SENDERS = [
  'environment',
  'instructions',
  'user',
  'assignment',
  'verify',
  'plan',
  'hints',
  'briefing',
  'sandbox',
];

export interface ObservedCall {
  tool: string;
  input: JsonObject;
  result: Pick<ToolResult, 'text'> & { status?: string; images?: unknown[] };
}

/** Each `digest` is of a call's result, a file's content, or the instructions. */
export interface ActionFootprint {
  reads: { tool: string; input: JsonObject; digest: string }[];
  writes: { path: string; digest: string }[];
  instructions: { folders: string[]; digest: string };
  /** A digest of what every run is told at its start: the date, the workspace's top-level names and the toolchains. */
  surroundings: string;
}

/** What is needed to compute the footprint of a finished action. */
export interface ActionRecord {
  /** The id of the action's child run. */
  child: string;
  prefetched: ObservedCall[];
  /** The names at the top level of the workspace before the action began. */
  topLevel: string[];
}

export const listTopLevel = ({ workspace }: Host): string[] => readdirSync(workspace.root).sort();

const digestOfEnvironment = (host: Host): string =>
  digestOf(JSON.stringify([today(), listTopLevel(host), findToolchains(host.workspace.env)]));

const digestOfResult = ({ status = 'ok', text }: ObservedCall['result'], host: Host): string =>
  digestOf(`${status} ${servicesOf(host).storage.mask(text)}`);

async function readInstructionTexts(folders: string[], host: Host): Promise<string[]> {
  const { catalog, storage } = servicesOf(host);
  return (await catalog.instructionsFor(folders)).map((text) => storage.mask(text));
}

const loadWorkspaceFile = ({ workspace }: Host, path: string): Promise<LoadedFile | undefined> =>
  locateFile(workspace, path)
    .then((file) => loadFile(workspace, file))
    .catch(() => undefined);

interface ActionActivity {
  reads: ObservedCall[];
  /** When each path was last written. */
  writtenAt: Map<string, number>;
  folders: string[];
  instructions: string[];
}

/** Returns undefined if the run used anything whose result cannot be checked again later. */
async function collectActivity(events: AsyncIterable<RunEvent>): Promise<ActionActivity | undefined> {
  const activity: ActionActivity = { reads: [], writtenAt: new Map(), folders: [], instructions: [] };
  const started = new Map<string, Omit<ObservedCall, 'result'>>();
  for await (const event of events) {
    if (foldersVisited.is(event)) activity.folders.push(...event.data.folders);
    if (event.type === 'child.started') return undefined;
    if (event.type === 'message' && !CACHEABLE_SENDERS.includes(event.from)) return undefined;
    if (event.type === 'message' && event.from === 'instructions' && isInstructionText(event.text))
      activity.instructions.push(event.text);
    if (event.type === 'tool.started') started.set(event.ref, { tool: event.tool, input: event.input });
    if (event.type !== 'tool.finished' || event.status === 'invalid') continue;

    const call = started.get(event.ref);
    if (!call) return undefined;
    if (READING_TOOLS.includes(call.tool)) activity.reads.push({ ...call, result: event });
    else if (WRITING_TOOLS.includes(call.tool) && event.status === 'ok')
      activity.writtenAt.set(String(call.input.path), event.at);
    else if (!INTERNAL_TOOLS.includes(call.tool)) return undefined;
  }
  return activity;
}

/** Returns undefined if the footprint cannot be known, or if another node has changed a part of it meanwhile. */
export async function computeFootprint(
  { child, prefetched, topLevel }: ActionRecord,
  host: Host,
): Promise<ActionFootprint | undefined> {
  const activity = await collectActivity(servicesOf(host).storage.childHistory(child));
  if (!activity) return undefined;

  const writes: ActionFootprint['writes'] = [];
  const writtenTopLevel: (string | undefined)[] = [];
  for (const [path, at] of activity.writtenAt) {
    const file = await loadWorkspaceFile(host, path);
    if (!file || Math.floor(statOf(file.target)?.ctimeMs ?? Infinity) > at) return undefined;
    writes.push({ path, digest: file.digest });
    writtenTopLevel.push(relative(host.workspace.root, file.target).split('/')[0]);
  }
  const joinUnwritten = (names: string[]): string => names.filter((name) => !writtenTopLevel.includes(name)).join('/');
  if (joinUnwritten(topLevel) !== joinUnwritten(listTopLevel(host))) return undefined;

  // An input that was given by its path is already covered by the cache key.
  const isInput = ({ input: { path } }: ObservedCall): boolean =>
    /^value-/.test(basename(String(path))) && path === host.outputs.path(basename(String(path)));
  const reads = [...prefetched, ...activity.reads].filter((call) => !isInput(call));
  if (reads.some(({ result }) => result.images?.length)) return undefined;
  const instructions = await readInstructionTexts(activity.folders, host);
  if (!activity.instructions.every((text) => instructions.includes(text))) return undefined;
  return {
    reads: reads.map(({ tool, input, result }) => ({ tool, input, digest: digestOfResult(result, host) })),
    writes,
    instructions: { folders: activity.folders, digest: digestOf(instructions.join('')) },
    surroundings: digestOfEnvironment(host),
  };
}

/**
 * Checks a footprint against the present. Every call that read something is repeated, and must give the same result.
 */
export async function isFootprintUnchanged(
  { reads, writes, instructions, surroundings }: ActionFootprint,
  host: Host,
): Promise<boolean> {
  if (surroundings !== digestOfEnvironment(host)) return false;
  if (instructions.digest !== digestOf((await readInstructionTexts(instructions.folders, host)).join(''))) return false;
  for (const { path, digest } of writes) if ((await loadWorkspaceFile(host, path))?.digest !== digest) return false;
  for (const { tool, input, digest } of reads) {
    const result = await host.call(`p${digestOf(JSON.stringify([tool, input]))}`, tool, input);
    if (digestOfResult(result, host) !== digest) return false;
  }
  return true;
}
