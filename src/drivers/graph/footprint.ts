// All that an action has read and written, and whether it is still as it was. Only then may its result be reused.
//
// An action has a footprint only if it used nothing but the tools named here. What a command, a helper or a server's tool
// depends on cannot be known.

import { readdirSync } from 'node:fs';
import { basename, relative } from 'node:path';
import type { NewEvent, RunEvent } from '../../core/events.ts';
import type { Host } from '../../core/host.ts';
import { servicesOf } from '../../core/services.ts';
import type { ToolResult } from '../../core/tool.ts';
import { today, toolchainsIn } from '../../features/environment/index.ts';
import { instructionsFor, visited } from '../../features/instructions/index.ts';
import { type Loaded, load, located } from '../../tools/files/load.ts';
import type { JsonObject } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';
import { digestOf } from '../../workspace/files/text-file.ts';

const READING_TOOLS = ['read', 'grep', 'find', 'fetch'];
const WRITING_TOOLS = ['write', 'edit'];
const TOOLS_WITHIN_THE_RUN = ['plan', 'compact', 'recall', 'tool_search'];
/** What these say is in the footprint or in the cache's key, or follows from the run itself. A check is run again. */
const KNOWN_SPEAKERS = ['environment', 'instructions', 'user', 'assignment', 'verify', 'plan', 'hints', 'briefing'];

export interface Call {
  tool: string;
  input: JsonObject;
  result: Pick<ToolResult, 'text'> & { status?: string; images?: unknown[] };
}

/** Each `digest` is of a call's result, a file's content, or the instructions. */
export interface Footprint {
  reads: { tool: string; input: JsonObject; digest: string }[];
  writes: { path: string; digest: string }[];
  instructions: { folders: string[]; digest: string };
  /** Of what every run is told at its start: the date, the top level of the workspace, and the toolchains. */
  surroundings: string;
}

/** A finished action. `topLevel` is from before it began. */
export interface ActionRecord {
  child: string;
  prefetched: Call[];
  topLevel: string[];
}

export const topLevelOf = ({ workspace }: Host): string[] => readdirSync(workspace.root).sort();

const surroundingsOf = (host: Host): string =>
  digestOf(JSON.stringify([today(), topLevelOf(host), toolchainsIn(host.workspace.env)]));

const digestOfResult = ({ status = 'ok', text }: Call['result'], host: Host): string =>
  digestOf(`${status} ${servicesOf(host).storage.mask(text)}`);

const digestOfInstructions = (events: NewEvent[], host: Host): string =>
  digestOf(events.map((event) => (event.type === 'message' ? servicesOf(host).storage.mask(event.text) : '')).join(''));

const loadFile = ({ workspace }: Host, path: string): Promise<Loaded | undefined> =>
  located(workspace, path)
    .then((file) => load(workspace, file))
    .catch(() => undefined);

interface Activity {
  reads: Call[];
  /** When each path was last written. */
  writtenAt: Map<string, number>;
  folders: string[];
  instructions: NewEvent[];
}

/** Nothing, if the run has used anything that cannot be looked at again. */
async function activityIn(events: AsyncIterable<RunEvent>): Promise<Activity | undefined> {
  const activity: Activity = { reads: [], writtenAt: new Map(), folders: [], instructions: [] };
  const started = new Map<string, Omit<Call, 'result'>>();
  for await (const event of events) {
    if (visited.is(event)) activity.folders.push(...event.data.folders);
    if (event.type === 'child.started') return undefined;
    if (event.type === 'message' && !KNOWN_SPEAKERS.includes(event.from)) return undefined;
    if (event.type === 'message' && event.from === 'instructions') activity.instructions.push(event);
    if (event.type === 'tool.started') started.set(event.ref, { tool: event.tool, input: event.input });
    if (event.type !== 'tool.finished' || event.status === 'invalid') continue;

    const call = started.get(event.ref);
    if (!call) return undefined;
    if (READING_TOOLS.includes(call.tool)) activity.reads.push({ ...call, result: event });
    else if (WRITING_TOOLS.includes(call.tool) && event.status === 'ok')
      activity.writtenAt.set(String(call.input.path), event.at);
    else if (!TOOLS_WITHIN_THE_RUN.includes(call.tool)) return undefined;
  }
  return activity;
}

/** Nothing, if it cannot be known, or another node has changed a part of it meanwhile. */
export async function footprintOf(
  { child, prefetched, topLevel }: ActionRecord,
  host: Host,
): Promise<Footprint | undefined> {
  const activity = await activityIn(servicesOf(host).storage.childHistory(child));
  if (!activity) return undefined;

  const writes: Footprint['writes'] = [];
  const ownNames: (string | undefined)[] = [];
  for (const [path, at] of activity.writtenAt) {
    const file = await loadFile(host, path);
    if (!file || Math.floor(statOf(file.target)?.ctimeMs ?? Infinity) > at) return undefined;
    writes.push({ path, digest: file.digest });
    ownNames.push(relative(host.workspace.root, file.target).split('/')[0]);
  }
  const ofOthers = (names: string[]): string => names.filter((name) => !ownNames.includes(name)).join('/');
  if (ofOthers(topLevel) !== ofOthers(topLevelOf(host))) return undefined;

  // An input that was given by reference is in the cache's key.
  const isInput = ({ input: { path } }: Call): boolean =>
    /^value-/.test(basename(String(path))) && path === host.outputs.path(basename(String(path)));
  const reads = [...prefetched, ...activity.reads].filter((call) => !isInput(call));
  if (reads.some(({ result }) => result.images?.length)) return undefined;
  return {
    reads: reads.map(({ tool, input, result }) => ({ tool, input, digest: digestOfResult(result, host) })),
    writes,
    instructions: { folders: activity.folders, digest: digestOfInstructions(activity.instructions, host) },
    surroundings: surroundingsOf(host),
  };
}

/** Each call that read something is made again, and must give what it gave. */
export async function isUnchanged(
  { reads, writes, instructions, surroundings }: Footprint,
  host: Host,
): Promise<boolean> {
  if (surroundings !== surroundingsOf(host)) return false;
  if (instructions.digest !== digestOfInstructions(instructionsFor(instructions.folders, host.workspace), host))
    return false;
  for (const { path, digest } of writes) if ((await loadFile(host, path))?.digest !== digest) return false;
  for (const { tool, input, digest } of reads) {
    const result = await host.call(`p${digestOf(JSON.stringify([tool, input]))}`, tool, input);
    if (digestOfResult(result, host) !== digest) return false;
  }
  return true;
}
