// A try at a `run` node. What it is given reaches it as variables and on stdin, never as a part of its text.

import { checkTimeOf } from '../../checks/events.ts';
import { failureOf, idsOf, withStatus } from '../../checks/facts.ts';
import { runCheck } from '../../checks/run-check.ts';
import { type CommandResult, MAX_STREAMS_BYTES, type RunOptions } from '../../core/host.ts';
import { describeEnd, succeeded } from '../../core/workspace.ts';
import type { Json } from '../../util/json.ts';
import { addressesIn, isDownload } from '../../util/sources.ts';
import { lastLine, listed, size } from '../../util/text.ts';
import { projectEnvironment } from '../../workspace/process/project-environment.ts';
import { misfitOf, shortfallOf } from './output.ts';
import type { Attempt, Piece, Shop } from './piece.ts';
import type { Outcome } from './state.ts';
import { exactJson, itemsOf, load, store, textOf } from './values.ts';

const DEFAULT_MS = 3_600_000;
/** For a check or a condition, when the node's time is all but up. */
const LEAST_MS = 1000;
/** Linux starts no program that has a longer variable. */
const LONGEST_VARIABLE = 120_000;

const onOneLine = (value: Json): string => (typeof value === 'string' ? value : JSON.stringify(value));

export function variablesFor({ item, inputs, gaps }: Piece, { host: { outputs } }: Shop): Record<string, string> {
  const text = item === undefined ? undefined : onOneLine(item);
  return Object.fromEntries([
    ...(text !== undefined && Buffer.byteLength(text) <= LONGEST_VARIABLE ? [['ITEM', text]] : []),
    ...inputs.map(({ name, ref }) => [`INPUT_${name.toUpperCase().replace(/\W/g, '_')}`, outputs.path(ref)]),
    ...(gaps ? [['GAPS', outputs.path(gaps)]] : []),
  ]);
}

/** On stdin is the item, or else the first input. */
function runOptionsFor(piece: Piece, shop: Shop, { timeoutMs, label, env }: Partial<RunOptions>): RunOptions {
  const [first] = piece.inputs;
  return {
    label,
    timeoutMs: timeoutMs ?? Math.min(checkTimeOf(shop.run), Math.max(piece.clock.left(), LEAST_MS)),
    input: piece.item === undefined ? textOf(load(shop.host.outputs, first?.ref) ?? '') : onOneLine(piece.item),
    env: { ...variablesFor(piece, shop), ...env },
  };
}

/** For a node's `run` and its `when`. */
export const runFor = (
  piece: Piece,
  shop: Shop,
  command: string,
  options: Partial<RunOptions> = {},
): Promise<CommandResult> =>
  shop.host.run(command, { ...runOptionsFor(piece, shop, options), prelude: projectEnvironment() });

/** Runs a node's `verify` on the output that is stored under `ref`. Returns why it fails, if it does. */
export async function checkOutput(piece: Piece, shop: Shop, command: string, ref: string): Promise<string | undefined> {
  const env = { OUTPUT: shop.host.outputs.path(ref) };
  const ran = await runCheck(shop.host, { command, ...runOptionsFor(piece, shop, { env }) });
  const failing = idsOf(withStatus(ran.report, 'failed'));
  const result = failureOf(ran);
  const detail = listed(failing, 5) || lastWordsOf(ran);
  return result && `verify failed (${[result, detail].filter(Boolean).join(': ')})`;
}

const lastWordsOf = ({ streams }: Pick<CommandResult, 'streams'>): string =>
  lastLine(streams?.stderr || streams?.stdout || '', 200);

export const complaintOf = (ran: CommandResult): string =>
  [describeEnd(ran.end), lastWordsOf(ran)].filter(Boolean).join(': ');

export async function tryCommand(attempt: Attempt, shop: Shop): Promise<Outcome> {
  const { piece, work, way, timeoutMs } = attempt;
  const { run: command = '', verify } = work;
  const { outputs } = shop.host;
  const env = way.fallback ? { FALLBACK: way.fallback } : undefined;
  const most = work.timeout ? timeoutMs : Math.min(timeoutMs, DEFAULT_MS);
  const ran = await runFor(piece, shop, command, { timeoutMs: most, label: piece.label, env });
  if (outputs.size(ran.ref) > MAX_STREAMS_BYTES) {
    const why = `it printed more than ${size(MAX_STREAMS_BYTES)}; have it write a file, and print the file's name`;
    return { opened: [], trouble: { kind: 'failure', why } };
  }

  const text = ran.streams?.stdout.replace(/(?<![\r\n])[\r\n]+$/, '') ?? '';
  const isJson = /^\s*[[{]/.test(text) || (work.schema && work.schema.type !== 'string');
  const read = (isJson ? exactJson(text) : undefined) ?? text;
  const value = piece.isList && !work.schema && !Array.isArray(read) ? itemsOf(text) : read;
  const ref = text || succeeded(ran.end) ? await store(outputs, value) : undefined;
  if (!succeeded(ran.end))
    return {
      ref,
      opened: [],
      trouble: { kind: ran.end.how === 'timeout' ? 'timeout' : 'failure', why: complaintOf(ran) },
    };

  const why = (verify && (await checkOutput(piece, shop, verify, ref ?? ''))) || (await misfitOf(value, attempt));
  const opened = isDownload(command) ? addressesIn(`${command} ${onOneLine(piece.item ?? '')}`) : [];
  return { ref, opened, trouble: why ? { kind: 'failure', why } : shortfallOf(value, piece) };
}
