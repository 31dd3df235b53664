// Makes read-only calls to outside services dependable. A call is answered from the cache, retried, or passed to a
// fallback tool. If all of that fails, its data is reported as missing.

import * as z from 'zod';
import type { ResolvedCall } from '../../core/calls.ts';
import { defineEvent, defineFeature, type HookContext } from '../../core/feature.ts';
import { matchesWildcard } from '../../core/rules.ts';
import { servicesOf } from '../../core/services.ts';
import type { ToolResult } from '../../core/tool.ts';
import { durationSchema, formatDuration, parseDuration } from '../../util/duration.ts';
import { isObject } from '../../util/json.ts';
import { formatList, oneLine, pluralize } from '../../util/text.ts';
import { digestOf } from '../../workspace/files/text-file.ts';

const FIRST_BACKOFF_MS = 500;
const FALLBACK_REF_SUFFIX = '-fallback';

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
  toolCacheTime: durationSchema
    .default('15m')
    .meta({ placeholder: 'TIME', description: 'how long the result of a read-only outside call is reused' }),
};

const dataMissing = defineEvent('outside-calls/missing', z.string());

interface ToolRetryState {
  /** When the run last did something that may change what a call returns. Older cache entries are not used. */
  lastWriteAt: number;
  /** The call that started last is not read-only. */
  isWriting?: boolean;
  /** The calls whose data could not be obtained. */
  missing: string[];
}
type ToolRetryContext = HookContext<ToolRetryState, z.infer<z.ZodObject<typeof settings>>>;
type OutsideCall = ResolvedCall & { ref: string };

const isRetryable = ({ status, isTransient }: ToolResult): boolean => status === 'timeout' || isTransient === true;

export const toolRetry = defineFeature<ToolRetryState, typeof settings>({
  name: 'outside-calls',
  settings,
  events: [dataMissing],
  initial: { lastWriteAt: 0, missing: [] },

  reduce(own, event) {
    if (event.type === 'tool.started') own.isWriting = !event.readOnly;
    if ((event.type === 'tool.finished' && own.isWriting) || event.type === 'child.ended') own.lastWriteAt = event.at;
    if (dataMissing.is(event) && !own.missing.includes(event.data)) own.missing.push(event.data);
    return own;
  },

  aroundTool: (context, call, run) =>
    call.readOnly && call.tool.isOutside ? withCache(context, call, () => withRetries(context, call, run)) : run(),

  report: ({ missing }) =>
    missing.length ? { label: 'Missing', text: formatList(missing, 5), value: [...missing] } : undefined,
});

async function withCache(
  { own, host, settings }: ToolRetryContext,
  { tool, input }: OutsideCall,
  run: () => Promise<ToolResult>,
): Promise<ToolResult> {
  const cache = servicesOf(host).storage.cache('outside-calls-2', 'tree');
  cache.exec('CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, at INTEGER, text TEXT, sources TEXT)');
  // The keys are sorted, so that the same arguments in another order find the same entry.
  const canonicalInput = JSON.stringify(input, (_, value) =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort()) : value,
  );
  const key = `${tool.name} ${digestOf(canonicalInput)}`;
  const oldest = Date.now() - parseDuration(settings.toolCacheTime);
  const [hit] = cache.query<{ at: number; text: string; sources: string }>(
    'SELECT at, text, sources FROM results WHERE key = ? AND at >= ?',
    key,
    Math.max(oldest, own.lastWriteAt),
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

/** Each rule is `PATTERN=TOOL`, and the last one that matches wins. */
function findFallbackTool(name: string, rules: string[]): string | undefined {
  for (const rule of rules.toReversed()) {
    const [pattern = '', fallback] = rule.split('=');
    if (matchesWildcard(name, pattern)) return fallback;
  }
  return undefined;
}

async function withRetries(
  { host, settings }: ToolRetryContext,
  { ref, tool, input }: OutsideCall,
  run: () => Promise<ToolResult>,
): Promise<ToolResult> {
  let result = await run();
  for (let tries = 0; isRetryable(result) && tries < settings.toolRetries; tries++) {
    await host.wait(FIRST_BACKOFF_MS * 3 ** tries);
    result = await run();
  }
  // A fallback call gets no fallback of its own, so that two tools cannot pass a call back and forth.
  if (!isRetryable(result) || ref.endsWith(FALLBACK_REF_SUFFIX)) return result;

  const fallbackName = findFallbackTool(tool.name, settings.fallbackTool ?? []);
  const fallbackResult = fallbackName ? await host.call(ref + FALLBACK_REF_SUFFIX, fallbackName, input) : undefined;
  if (fallbackResult && (fallbackResult.status ?? 'ok') === 'ok')
    return {
      ...fallbackResult,
      text: `[${tool.name} failed, so this is from ${fallbackName}.]\n${fallbackResult.text}`,
    };
  const lines = [`${result.text}\nThat was after ${pluralize(settings.toolRetries + 1, 'try', 'tries')}.`];
  if (fallbackResult) lines.push(`${fallbackName} failed too: ${oneLine(fallbackResult.text, 300)}`);
  lines.push('This data is missing. Use another source, or say in your answer that it is missing. Do not guess it.');
  const callLabel = oneLine(`${tool.name} ${input.url ?? JSON.stringify(input)}`, 120);
  return { status: 'error', text: lines.join('\n'), events: [dataMissing(callLabel)] };
}
