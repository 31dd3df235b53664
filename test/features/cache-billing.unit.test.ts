// The figures by which a compaction is decided, against what a provider would then bill.
import { expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import { defineTool } from '../../src/index.ts';
import { call, scriptedModel } from '../../src/testing.ts';
import { anthropic, endpoint, stream } from '../support/endpoint.ts';
import { project } from '../support/project.ts';
import { KEYS, modelAt } from '../support/providers.ts';

const MINUTE = 60_000;
const shelf = defineTool({
  name: 'shelf',
  description: 'List a shelf.',
  input: z.object({ number: z.number() }),
  example: { number: 1 },
  readOnly: true,
  timeout: 5,
  run: ({ number }) => `shelf ${number} holds a box\n`.repeat(200),
});
const compactions = (events) => events.filter(({ type }) => type === 'context.compacted');
const tokensOf = (value) => Math.round(JSON.stringify(value).length / 4);

test.each([
  // The price of a cache write and of a read as shares of the input's, the cache's life, and whether reasoning is bound.
  ['anthropic/claude-sonnet-5-5', 1.25, 0.05, 5, true],
  ['anthropic/claude-sonnet-4-5', 1.25, 0.1, 5, false],
  ['anthropic/claude-fable-5-1', 1.25, 0.025, 5, true],
  ['openrouter/anthropic/claude-sonnet-5.5', 1.25, 0.05, 5, true],
  ['openrouter/anthropic/claude-sonnet-4.5', 1.25, 0.1, 5, false],
  ['openai/gpt-5.5', 1, 0.1, 24 * 60, undefined],
  ['openai/gpt-5.6', 1.25, 0.1, 30, undefined],
  ['openai/gpt-5-pro', 1, 1, 24 * 60, undefined],
  ['google/gemini-3.5-flash', 1, 0.1, undefined, undefined],
  ['deepseek/deepseek-v4-pro', 1, 0.033, undefined, undefined],
])('the cache of %s', async (id, write, read, minutes, isBound) => {
  const { prices, cacheMs, bindsReasoningToHistory } = (await modelAt(id, [])).model;
  expect(prices.cacheWrite / prices.input).toBeCloseTo(write, 3);
  expect(prices.cacheRead / prices.input).toBeCloseTo(read, 3);
  expect([cacheMs, bindsReasoningToHistory]).toEqual([minutes && minutes * MINUTE, isBound]);
});

/** Runs against a cache that is written at breakpoints, and read from there or from up to twenty blocks before one. */
async function runWithClaude(name) {
  const written = new Set();
  let steps = 0;
  const server = await endpoint(({ body, headers }) => {
    const blocks = [...body.tools, ...body.system, ...body.messages.flatMap(({ content }) => content)];
    const texts = blocks.map(
      (block) =>
        block.text ?? block.thinking ?? block.content ?? JSON.stringify({ ...block, cache_control: undefined }),
    );
    const prefix = (index) => texts.slice(0, index + 1).join('');
    const breakpoints = [...blocks.keys()].filter((index) => blocks[index].cache_control);
    const inReach = [...blocks.keys()].filter((index) => breakpoints.some((at) => at >= index && at - index <= 20));
    const read = tokensOf(prefix(inReach.findLast((index) => written.has(prefix(index))) ?? -1));
    for (const index of breakpoints) written.add(prefix(index));

    const isStep = headers['x-longrein-purpose'] === 'step';
    const reply = isStep
      ? { thought: `Thought ${++steps}. ${'Let me see. '.repeat(100)}`, call: ['shelf', { number: steps }] }
      : { text: 'The shelves are counted. '.repeat(9) };
    const events = JSON.parse(JSON.stringify(anthropic(reply)).replace('toolu_1', `toolu_${steps}`));
    const cache_creation_input_tokens = tokensOf(prefix(blocks.length)) - read;
    events[0].message.usage = { input_tokens: 0, cache_read_input_tokens: read, cache_creation_input_tokens };
    return stream(events);
  });
  const work = project();
  const { events } = await work.run([], {
    task: `Count the shelves. ${'Mind the boxes. '.repeat(500)}`,
    model: `anthropic/${name}`,
    tools: [shelf],
    env: { ...work.env, ...KEYS },
    settings: { baseUrl: server.url, effort: 'low', maxSteps: 110 },
  });
  return { events, bodies: server.requests.map(({ body }) => body) };
}

test.each(['claude-sonnet-5-5', 'claude-sonnet-4-5'])('%s bills a compaction as it was estimated', async (name) => {
  const { events } = await runWithClaude(name);
  expect(compactions(events).length).toBeGreaterThan(1);
  for (const { seq, after, figures, summary } of compactions(events)) {
    const { usage } = events.find((event) => event.seq > seq && event.type === 'model.replied');
    const { rewritten } = summary ? figures.summary : figures.fold;
    expect(Math.abs(after / usage.input - 1)).toBeLessThan(0.1);
    expect(Math.abs(rewritten / usage.cacheWrite - 1)).toBeLessThan(summary ? 0.25 : 0.1);
    // The task is 2,000 tokens, and masking leaves it in the cache.
    if (!summary) expect(usage.cacheRead).toBeGreaterThan(3000);
  }
});

test('a model with a thinking budget gets back the reasoning of the reply that it continues', async () => {
  const { bodies } = await runWithClaude('claude-sonnet-4-5');
  const continued = bodies.slice(1).map(({ messages }) => messages.at(-2).content[0].type);
  expect(new Set(continued)).toEqual(new Set(['thinking']));
});

/** A model with Claude's cache, whose `reply` may let time pass or fail. `cachedShare` of each prompt is a cache read. */
function pricedModel(reply, cachedShare = 0.9) {
  const model = scriptedModel(reply);
  return {
    ...model,
    prices: { input: 1, cacheRead: 0.1, cacheWrite: 1.25, output: 5 },
    cacheMs: 5 * MINUTE,
    async ask(request) {
      const result = await model.ask(request);
      return { ...result, usage: { ...result.usage, cacheRead: Math.round(result.usage.input * cachedShare) } };
    },
  };
}

async function firstCompaction(model, maxSteps = 17) {
  const { events } = await project().run([], { model, tools: [shelf], settings: { maxSteps } });
  return compactions(events)[0]?.figures;
}

const outage = { failure: { kind: 'transient', message: 'Overloaded.', retryAfterMs: 1 } };

test.each([
  ['a reply that takes four minutes', [[4]], undefined],
  ['a reply that takes six', [[6]], true],
  [
    'six minutes of requests that fail',
    [
      [3, outage],
      [3, outage],
    ],
    true,
  ],
])('whether the cache has lapsed after %s', async (_, delays, isCold) => {
  vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  let steps = 0;
  const model = pricedModel(() => {
    const [minutes = 0, failure] = (steps >= 15 && delays.shift()) || [];
    vi.setSystemTime(Date.now() + minutes * MINUTE);
    return failure ?? call('shelf', { number: ++steps });
  });
  expect((await firstCompaction(model))?.isCacheCold).toBe(isCold);
});

test('where no cache read is ever reported, each token counts at its full price', async () => {
  let steps = 0;
  const figures = await firstCompaction(pricedModel(() => call('shelf', { number: ++steps }), 0));
  expect(figures).toMatchObject({ prices: { cacheRead: 1, cacheWrite: 1 }, stepsSinceCompaction: 5 });
});
