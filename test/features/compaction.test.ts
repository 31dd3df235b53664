import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { estimatePrompt } from '../../src/core/request.ts';
import { decideCompaction } from '../../src/features/compaction/decide.ts';
import { defineTool } from '../../src/index.ts';
import { call, scriptedModel } from '../../src/testing.ts';
import { estimateTokens } from '../../src/util/text.ts';
import { anthropic, endpoint, refuse, says, stream } from '../support/endpoint.ts';
import { bash, news, project, steps, times, whole } from '../support/project.ts';
import { IS_THOROUGH, SEED } from '../support/sampling.ts';

const TASK = 'Count the shelves. Rule 17: never touch the old invoices.';
const printer = defineTool({
  name: 'print',
  description: 'Print.',
  input: z.object({ text: z.string(), times: z.number() }),
  example: { text: 'a', times: 1 },
  readOnly: true,
  timeout: 5,
  run: (input) => input.text.repeat(input.times),
});
const shelf = (number, lines = 150) => call('print', { text: `shelf ${number} holds a box\n`, times: lines });
const talkative = (number) => ({
  ...shelf(number),
  text: `Shelf ${number} is next. ${'I will count it well. '.repeat(60)}`,
});
const compactions = (events) => events.filter(({ type }) => type === 'context.compacted');
const ofSteps = (requests) => requests.filter(({ purpose }) => purpose === 'step');
const run = (work, script, options = {}) => work.run(script, { task: TASK, tools: [printer], ...options });

describe('the sum', () => {
  const figures = (more) => ({
    prices: { cacheRead: 0.1, cacheWrite: 1.25 },
    isCacheCold: false,
    stepsSinceCompaction: 10,
    stepsSinceSummary: 10,
    fold: { saved: 10_000, rewritten: 8000 },
    summary: { saved: 11_000, rewritten: 8000, cost: 6000 },
    ...more,
  });

  test.each([
    ['not while the lost cache costs more than the reads have', {}, 'none', 5000 - 9200],
    ['a fold once the reads have cost more', { stepsSinceCompaction: 20 }, 'fold', 10_000 - 9200],
    ['a fold sooner if the cache has expired anyway', { isCacheCold: true }, 'fold', 5000 + 11_500],
    [
      'a fold sooner where cached tokens are hardly cheaper',
      { prices: { cacheRead: 0.5, cacheWrite: 1 } },
      'fold',
      25_000 - 4000,
    ],
    ['never at every step', { isCacheCold: true, stepsSinceCompaction: 1 }, 'none', 500 + 11_500],
    [
      'a summary once what no fold removes has cost more than it',
      { stepsSinceCompaction: 20, stepsSinceSummary: 150 },
      'summary',
      800,
    ],
  ])('%s', (_, more, choice, foldGain) => {
    expect(decideCompaction(figures(more))).toMatchObject({ choice, foldGain });
  });
});

describe('a fold', () => {
  test('turns old results and long arguments into a line, in batches, and leaves the last ten steps', async () => {
    const work = project();
    const first = [bash('seq 500; echo "TypeError: x is odd"; seq 500; exit 3'), bash(`: ${'word '.repeat(400)}`)];
    const { requests, events } = await run(work, steps([...first, ...times(40, shelf)]));
    const [fold] = compactions(events);
    expect(fold).toMatchObject({ why: 'it pays', figures: { choice: 'fold', prices: { cacheRead: 0.1 } } });
    expect(fold.figures.foldGain).toBeGreaterThan(0);
    expect(compactions(events).length).toBeLessThan(4);

    const after = ofSteps(requests).find((request) => whole(request).includes('[Folded'));
    expect(whole(after)).toMatch(
      /\[Folded: bash seq 500.*: exit 3, 1,002 lines. recall ref c1\]\nTypeError: x is odd\n/,
    );
    expect(whole(after)).toMatch(/"command":": word [word ]*…\[folded; recall ref c2\]"/);
    for (const { messages } of ofSteps(requests).slice(13)) {
      const results = messages.filter(({ role }) => role === 'tool');
      expect(results.slice(-10).every(({ text }) => text.length > 2000)).toBe(true);
    }
  });

  test('takes superseded reads first and errors last, when the steps to keep do not fit', async () => {
    const work = project({ 'a.txt': 'a line of the file\n'.repeat(300) });
    const read = call('read', { path: 'a.txt' });
    const script = steps([
      bash('seq 1200; false'),
      shelf(1, 280),
      read,
      read,
      ...times(4, (number) => shelf(number + 1, 280)),
    ]);
    const { events } = await run(work, script, { window: 16_000 });
    expect(
      compactions(events)[0]
        .folds.map(({ ref }) => ref)
        .slice(0, 3),
    ).toEqual(['c3', 'c2', 'c4']);
  });

  test('is never copied into a file', async () => {
    const work = project();
    const [result] = await work.calls(['write', { path: 'a.txt', content: 'word…[folded; recall ref c2]' }]);
    expect([result.status, work.read('a.txt')]).toEqual(['denied', undefined]);
  });
});

describe('a summary', () => {
  test('is asked for after the cached request, and summaries do not pile up', async () => {
    const { requests, events } = await run(project(), steps(times(150, talkative)), { window: 20_000 });
    const asks = requests.flatMap((request, index) =>
      request.purpose === 'compact' ? [[requests[index - 1], request]] : [],
    );
    expect(asks.length).toBeGreaterThan(5);
    for (const [before, ask] of asks) {
      expect([ask.system, ask.tools, ask.messages.slice(0, before.messages.length)]).toEqual([
        before.system,
        before.tools,
        before.messages,
      ]);
      expect(ask.messages.at(-1).text).toMatch(
        /## Done.*## Findings.*## Sources.*## Decisions.*## Open questions.*## Next step/s,
      );
    }
    const last = compactions(events).findLast(({ summary }) => summary);
    expect(estimateTokens(last.summary.milestones.join())).toBeLessThan(20_000 * 0.13);
    expect(last.summary.milestones[0]).toMatch(/^# Steps 1 to /);
  });

  test.each([
    ['blank', ''],
    ['a word', 'Done.'],
    [
      'a call',
      {
        ...bash('ls'),
        text: 'Now I will go on with the audit, and look at the next shelf, as the task demands of me, without any delay.',
      },
    ],
    ['a failure', { failure: { kind: 'refused', message: 'No.' } }],
  ])('that comes back as %s gives way to a digest', async (_, answer) => {
    const script = steps(
      [call('write', { path: 'notes.md', content: 'x' }), bash('true'), ...times(30, talkative)],
      () => answer,
    );
    const { report, events } = await run(project(), script, { window: 10_000 });
    expect(report.outcome).toBe('done');
    expect(compactions(events).find(({ summary }) => summary).summary.milestones[0]).toMatch(
      /without a model.*Shelf \d+ is next.*\(c\d+: ok.*changed: notes.md/s,
    );
  });

  test('by a cheaper model with a small window is made in chunks that each fit', async () => {
    const notes = times(40, (number) => says(`Notes ${number}. ${'The shelves are counted. '.repeat(10)}`));
    const server = await endpoint(notes, { '/v1/models': { data: [{ id: 'small', max_model_len: 4000 }] } });
    const settings = { compactModel: 'vllm/small', baseUrl: server.url };
    const model = scriptedModel(
      steps([...times(25, talkative), call('plan', { items: [{ text: 'All', state: 'done' }] })]),
      { id: 'vllm/large', window: 14_000 },
    );
    const { events } = await run(project(), [], { model, settings });
    const texts = server.requests.map(({ body }) => body.messages[1].content);
    expect(texts[1]).toContain('Notes 1.');
    for (const text of texts) expect(text.includes(TASK) && estimateTokens(text) < 4000).toBe(true);
    expect(compactions(events).find(({ summary }) => summary).summary.milestones[0]).toMatch(/Notes [2-9]/);
    expect(server.requests[0].headers['x-longrein-purpose']).toBe('compact');
  });

  test("of the model's own replaces the steps, and keeps what it names", async () => {
    const work = project({ 'a.txt': 'the file' });
    const script = steps([
      call('read', { path: 'a.txt' }),
      ...times(5, shelf),
      call('compact', { summary: 'Five are counted.', keep: ['a.txt', 'nope'] }),
    ]);
    const { requests } = await run(work, script);
    expect(requests.every(({ purpose }) => purpose === 'step')).toBe(true);
    expect(whole(requests.at(-1))).toMatch(/Rule 17.*Five are counted.*1\tthe file.*Not kept.*nope/s);
    expect(whole(requests.at(-1))).not.toContain('holds a box');
  });
});

describe('pinned text', () => {
  test('survives every compaction word for word, and a resume', async () => {
    const work = project({
      'AGENTS.md': 'Use tabs. '.repeat(120),
      'sub/AGENTS.md': 'Use tea. '.repeat(120),
      'sub/a': '',
    });
    const plan = call('plan', {
      items: [{ text: 'Count all', criteria: 'none is left', state: 'done' }],
      decisions: ['Boxes count once.'],
    });
    const options = { window: 12_000, settings: { verify: 'test -d sub' } };
    await run(work, steps([plan, call('read', { path: 'sub/a' }), ...times(20, talkative)]), options);
    const { requests, events } = await work.resume(steps(times(60, talkative)), {
      ...options,
      tools: [printer],
      message: 'Damaged boxes count twice.',
    });
    expect(compactions(events).filter(({ summary }) => summary).length).toBeGreaterThan(2);
    const pinned = [
      TASK,
      'Damaged boxes count twice.',
      'test -d sub',
      'Count all (done when: none is left)',
      'Boxes count once.',
      'Use tabs. '.repeat(119),
      'Use tea. '.repeat(119),
    ];
    for (const request of ofSteps(requests))
      for (const text of pinned) expect(whole(request).split(text)).toHaveLength(2);
  });

  test('that takes most of the window still leaves the newest result in view, with few summaries', async () => {
    const { requests } = await run(project(), steps(times(30, shelf)), { task: 'word '.repeat(7500), window: 16_000 });
    for (const [index, request] of ofSteps(requests).slice(1).entries())
      expect(news(request)).toContain(`shelf ${index + 1} holds a box\n`.repeat(150));
    expect(requests.length - ofSteps(requests).length).toBeLessThan(8);
  });

  test('that came as too long a message stops the run once, and then makes way', async () => {
    const work = project();
    await run(work, ['Done.'], { window: 16_000 });
    expect((await work.resume([], { window: 16_000, message: 'log line '.repeat(7000) })).report.cause).toBe(
      'overflow',
    );
    expect((await work.resume(['Done.'], { window: 16_000 })).report.outcome).toBe('done');
  });

  test('that cannot fit is refused before any request, with what to shorten', async () => {
    const { report, requests } = await run(project(), [], { task: '数'.repeat(7000), window: 8000 });
    expect([report.cause, requests]).toEqual(['settings', []]);
    expect(report.reason).toMatch(/the task and your messages 7,000.*window of 8,000.*--context-window/);
  });
});

describe('the window', () => {
  test('is never passed, whatever the sizes, and between compactions each request extends the last', async () => {
    const reply = fc.record({
      prose: fc.oneof(fc.nat(30), fc.nat(9000)),
      lines: fc.array(fc.oneof(fc.nat(50), fc.nat(1500)), { minLength: 1, maxLength: 9 }),
    });
    const property = fc.asyncProperty(
      fc.array(reply, { minLength: 8, maxLength: 25 }),
      fc.constantFrom(6000, 16_000),
      fc.boolean(),
      async (replies, window, isBlank) => {
        const script = replies.map(({ prose, lines }, step) => ({
          text: 'so 好 '.repeat(prose),
          calls: lines.flatMap((count, index) => shelf(`${step}.${index}`, count).calls),
        }));
        const { report, requests, events } = await run(project(), steps(script, isBlank ? () => '' : undefined), {
          window,
        });
        expect(report.outcome).toBe('done');
        const sent = ofSteps(requests);
        for (const request of requests) expect(estimatePrompt(request)).toBeLessThan(window);
        for (const request of sent) expect(whole(request)).toContain(TASK);
        const rewrites = sent
          .slice(1)
          .filter(
            ({ messages }, index) =>
              JSON.stringify(messages.slice(0, sent[index].messages.length)) !== JSON.stringify(sent[index].messages),
          );
        expect(rewrites.length).toBeLessThanOrEqual(compactions(events).length);
      },
    );
    await fc.assert(property, { seed: SEED, numRuns: IS_THOROUGH ? 25 : 8 });
  });

  test("is measured in the provider's tokens, and the model is told from half of it on", async () => {
    const inner = scriptedModel(steps(times(12, shelf)), { window: 24_000 });
    const ask = async (request) => ({
      ...(await inner.ask(request)),
      usage: { input: estimatePrompt(request) * 2, cacheRead: 0, cacheWrite: 0, output: 0 },
    });
    await run(project(), [], { model: { ...inner, ask } });
    const told = inner.requests.find((request) => news(request).includes('of 24,000 tokens'));
    expect(estimatePrompt(told) * 2).toBeGreaterThan(12_000);
    const largest = (requests) => Math.max(...requests.map(estimatePrompt)) * 2;
    expect(largest(inner.requests.filter(({ purpose }) => purpose === 'step'))).toBeLessThan(24_000 * 0.8);
    // A request for a summary holds the step that passed the mark.
    expect(largest(inner.requests)).toBeLessThan(24_000);
  });

  test.each([true, false])('is learnt from an overflow, for good (the error names it: %s)', async (isNamed) => {
    const work = project();
    const limited = (script) => (request) =>
      estimatePrompt(request) > 9000
        ? { failure: { kind: 'overflow', message: 'Too long.', window: isNamed ? 9000 : undefined } }
        : script(request);
    await run(work, limited(steps(times(20, shelf))));
    const { report, events } = await work.resume(limited(steps(times(20, shelf))), {
      tools: [printer],
      message: 'More.',
    });
    expect([report.outcome, events.filter(({ type }) => type === 'model.failed').length]).toEqual(['done', 1]);
  });

  test('that nothing fits ends the run', async () => {
    const { report, requests } = await run(project(), () => ({
      failure: { kind: 'overflow', message: 'Too long.', inBytes: true },
    }));
    expect([report.cause, requests.length]).toEqual(['overflow', 5]);
  });
});

test('reasoning that is bound to its prefix gives no 400 through folds, summaries, a resume and a change of model', async () => {
  const prefixOf = ({ model, system, tools, messages }, end) =>
    Buffer.from(
      JSON.stringify([model, system, tools, messages.slice(0, end)], (key, value) =>
        key === 'cache_control' ? undefined : value,
      ),
    ).toString('base64');
  const signatureOf = async (body, end) =>
    Buffer.from(await crypto.subtle.digest('SHA-1', Buffer.from(prefixOf(body, end)))).toString('hex');
  const seen = { rejected: 0, replayed: 0, steps: 0 };

  async function answer(response) {
    const { body, headers } = server.requests.at(-1);
    const signed = await Promise.all(
      body.messages.map(
        async ({ content: [first] }, index) =>
          first.type !== 'thinking' || first.signature === (await signatureOf(body, index)),
      ),
    );
    const isMidRound = body.messages.at(-1).content.every(({ type }) => type === 'tool_result');
    if (signed.includes(false) || (isMidRound && body.messages.at(-2).content[0].type !== 'thinking')) {
      seen.rejected++;
      return refuse(400, {
        error: { type: 'invalid_request_error', message: 'The block is bound to a different conversation.' },
      })(response);
    }
    seen.replayed += Number(JSON.stringify(body).includes('"signature"'));
    const isStep = headers['x-longrein-purpose'] === 'step';
    const reply = isStep
      ? { text: talkative(++seen.steps).text, call: ['print', shelf(seen.steps).calls[0].arguments] }
      : { text: 'The shelves are counted. '.repeat(9) };
    const usage = { input_tokens: Math.round(JSON.stringify(body).length / 4), output_tokens: 1 };
    const signature = await signatureOf(body, body.messages.length);
    const events = JSON.parse(
      JSON.stringify(anthropic({ thought: 'Hmm.', ...reply }))
        .replace('SIGNED', signature)
        .replace('toolu_1', `toolu_${seen.steps}`),
    );
    events[0].message.usage = usage;
    return stream(events)(response);
  }

  const server = await endpoint(Array(200).fill(answer));
  const work = project();
  const options = (model, maxSteps) => ({
    model,
    tools: [printer],
    env: { ...work.env, ANTHROPIC_API_KEY: 'dummy' },
    settings: { baseUrl: server.url, contextWindow: 16_000, effort: 'low', keepSteps: 3, maxSteps },
  });
  await run(work, [], options('anthropic/claude-opus-5-5', 30));
  await work.resume([], options('anthropic/claude-opus-5-5', 33));
  await work.resume([], options('anthropic/claude-sonnet-5-5', 36));
  const { report, events } = await work.resume([], options('anthropic/claude-opus-5-5', 60));
  expect([report.steps, seen.rejected]).toEqual([60, 0]);
  expect(new Set(compactions(events).map(({ summary }) => Boolean(summary))).size).toBe(2);
  expect(seen.replayed).toBeGreaterThan(40);
});

describe('presets', () => {
  test('minimal is bash alone, with nothing added or taken away', async () => {
    // In a sandbox, the model would be told of it.
    const work = project({ 'AGENTS.md': 'Use tabs.' }, 'full');
    const { requests, events } = await work.run(steps(times(40, () => bash('seq 2000; nope'))), {
      settings: { preset: 'minimal' },
    });
    expect(requests[0].tools.map(({ name }) => name)).toEqual(['bash']);
    expect([whole(requests[0]), requests.length]).toEqual(['Do the job.', 41]);
    expect(events.filter(({ type }) => type === 'message' || type === 'context.compacted')).toEqual([]);
  });

  test('swe-agent reads 100 lines and keeps 5 steps, unless told otherwise', async () => {
    const work = project({ 'a.txt': 'line\n'.repeat(300) });
    const { results, events } = await work.run([call('read', { path: 'a.txt' }), 'Done.'], {
      settings: { preset: 'swe-agent' },
    });
    expect([results[0].text, events[0].settings.keepSteps]).toEqual([expect.stringContaining('Lines 1-100 of 300'), 5]);
    expect(
      (await work.run(['Done.'], { settings: { keepSteps: 7, preset: 'swe-agent' } })).events[0].settings.keepSteps,
    ).toBe(7);
  });
});
