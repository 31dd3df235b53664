// Makes read-only calls to the outside dependable: from the cache, or tried again, or by another tool, or declared missing.

import * as z from 'zod';
import type { ResolvedCall } from '../../core/calls.ts';
import { defineEvent, defineFeature, type HookContext } from '../../core/feature.ts';
import { fits } from '../../core/rules.ts';
import { servicesOf } from '../../core/services.ts';
import type { ToolResult } from '../../core/tool.ts';
import { duration, formatDuration, milliseconds } from '../../util/duration.ts';
import { isObject } from '../../util/json.ts';
import { count, listed, oneLine } from '../../util/text.ts';
import { digestOf } from '../../workspace/files/text-file.ts';

const FIRST_WAIT_MS = 500;
const AS_FALLBACK = '-fallback';

const settings = {
  toolRetries: z
    .int()
    .min(0)
    .max(8)
    .default(2)
    .meta({ placeholder: 'N', description: 'further tries of a read-only outside call' }),
  fallbackTool: z
    .array(z.string().regex(/^[\w*-]+=[\w-]+$/, 'expected TOOL=OTHER'))
    .optional()
    .meta({
      placeholder: 'TOOL=OTHER',
      description: 'a read-only tool to give the same arguments when one fails',
      accumulates: true,
    }),
  toolCacheTime: duration
    .default('15m')
    .meta({ placeholder: 'TIME', description: 'how long the result of a read-only outside call is reused' }),
};

const missing = defineEvent('outside-calls/missing', z.string());

/** `actedAt`: when the run last did something that may have changed what a call would find. */
type ToolRetryState = { actedAt: number; isActing?: boolean; missing: string[] };
type ToolRetryContext = HookContext<ToolRetryState, z.infer<z.ZodObject<typeof settings>>>;
type Call = ResolvedCall & { ref: string };

const mayPass = ({ status, isTransient }: ToolResult): boolean => status === 'timeout' || isTransient === true;

export const toolRetry = defineFeature<ToolRetryState, typeof settings>({
  name: 'outside-calls',
  settings,
  events: [missing],
  initial: { actedAt: 0, missing: [] },

  reduce(own, event) {
    if (event.type === 'tool.started') own.isActing = !event.readOnly;
    if ((event.type === 'tool.finished' && own.isActing) || event.type === 'child.ended') own.actedAt = event.at;
    if (missing.is(event) && !own.missing.includes(event.data)) own.missing.push(event.data);
    return own;
  },

  aroundTool: (context, call, run) =>
    call.readOnly && call.tool.isOutside ? cached(context, call, () => insisting(context, call, run)) : run(),

  report: ({ missing }) =>
    missing.length ? { label: 'Missing', text: listed(missing, 5), value: [...missing] } : undefined,
});

async function cached(
  { own, host, settings }: ToolRetryContext,
  { tool, input }: Call,
  run: () => Promise<ToolResult>,
): Promise<ToolResult> {
  const cache = servicesOf(host).storage.cache('outside-calls-2', 'tree');
  cache.exec('CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, at INTEGER, text TEXT, sources TEXT)');
  const sorted = JSON.stringify(input, (_, value) =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort()) : value,
  );
  const key = `${tool.name} ${digestOf(sorted)}`;
  const oldest = Date.now() - milliseconds(settings.toolCacheTime);
  const [hit] = cache.query<{ at: number; text: string; sources: string }>(
    'SELECT at, text, sources FROM results WHERE key = ? AND at >= ?',
    key,
    Math.max(oldest, own.actedAt),
  );
  if (hit) {
    const note = `[From the same call ${formatDuration(Date.now() - hit.at)} ago.]`;
    return { text: `${hit.text}\n${note}`, sources: JSON.parse(hit.sources) };
  }

  const result = await run();
  if ((result.status ?? 'ok') !== 'ok' || result.images?.length) return result;
  const { mask } = servicesOf(host).storage;
  cache.query('DELETE FROM results WHERE at < ?', oldest);
  cache.query(
    'INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)',
    key,
    Date.now(),
    mask(result.text),
    JSON.stringify((result.sources ?? []).map(mask)),
  );
  return result;
}

async function insisting(
  { host, settings }: ToolRetryContext,
  { ref, tool, input }: Call,
  run: () => Promise<ToolResult>,
): Promise<ToolResult> {
  let result = await run();
  for (let tries = 0; mayPass(result) && tries < settings.toolRetries; tries++) {
    await host.wait(FIRST_WAIT_MS * 3 ** tries);
    result = await run();
  }
  // A fallback has none of its own, so that two cannot hand a call back and forth.
  if (!mayPass(result) || ref.endsWith(AS_FALLBACK)) return result;

  const [, other] =
    settings.fallbackTool?.map((pair) => pair.split('=')).findLast(([name = '']) => fits(tool.name, name)) ?? [];
  const instead = other ? await host.call(ref + AS_FALLBACK, other, input) : undefined;
  if (instead && (instead.status ?? 'ok') === 'ok')
    return { ...instead, text: `[${tool.name} failed, so this is from ${other}.]\n${instead.text}` };
  const lines = [
    `${result.text}\nThat was after ${count(settings.toolRetries + 1, 'try', 'tries')}.`,
    instead && `${other} failed too: ${oneLine(instead.text, 300)}`,
    'This data is missing. Use another source, or say in your answer that it is missing. Do not guess it.',
  ];
  const what = oneLine(`${tool.name} ${input.url ?? JSON.stringify(input)}`, 120);
  return { status: 'error', text: lines.filter(Boolean).join('\n'), events: [missing(what)] };
}
