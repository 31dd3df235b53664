// A try at a `run` node. What it is given reaches it as variables and on stdin, never as a part of its text.
import { checkTimeOf } from '../../core/check.ts';
import { LARGEST_STREAMS, type Ran } from '../../core/host.ts';
import type { Json } from '../../core/json.ts';
import { addressesIn, isDownload } from '../../core/sources.ts';
import { lastLine, size } from '../../core/text.ts';
import { describeEnd, succeeded } from '../../core/workspace.ts';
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

/** For `run`, and for the `when` and `verify` of any node. On stdin is the item, or else the first input. */
export function runFor(
  piece: Piece,
  shop: Shop,
  command: string,
  { timeoutMs, label, env }: { timeoutMs?: number; label?: string; env?: Record<string, string> } = {},
): Promise<Ran> {
  const [first] = piece.inputs;
  return shop.host.run(command, {
    label,
    timeoutMs: timeoutMs ?? Math.min(checkTimeOf(shop.run), Math.max(piece.clock.left(), LEAST_MS)),
    input: piece.item === undefined ? textOf(load(shop.host.outputs, first?.ref) ?? '') : onOneLine(piece.item),
    env: { ...variablesFor(piece, shop), ...env },
  });
}

export const complaintOf = ({ end, streams }: Ran): string =>
  [describeEnd(end), lastLine(streams?.stderr || streams?.stdout || '', 200)].filter(Boolean).join(': ');

export async function tryCommand(attempt: Attempt, shop: Shop): Promise<Outcome> {
  const { piece, work, way, timeoutMs } = attempt;
  const { run: command = '', verify } = work;
  const { outputs } = shop.host;
  const env = way.fallback ? { FALLBACK: way.fallback } : undefined;
  const most = work.timeout ? timeoutMs : Math.min(timeoutMs, DEFAULT_MS);
  const ran = await runFor(piece, shop, command, { timeoutMs: most, label: piece.label, env });
  if (outputs.size(ran.ref) > LARGEST_STREAMS) {
    const why = `it printed more than ${size(LARGEST_STREAMS)}; have it write a file, and print the file's name`;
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

  const check = verify ? await runFor(piece, shop, verify, { env: { OUTPUT: outputs.path(ref ?? '') } }) : undefined;
  const why = check && !succeeded(check.end) ? `verify failed (${complaintOf(check)})` : await misfitOf(value, attempt);
  const opened = isDownload(command) ? addressesIn(`${command} ${onOneLine(piece.item ?? '')}`) : [];
  return { ref, opened, trouble: why ? { kind: 'failure', why } : shortfallOf(value, piece) };
}
