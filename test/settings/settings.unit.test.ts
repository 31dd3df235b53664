import { describe, expect, test } from 'vitest';
import { BUILTINS } from '../../src/builtins.ts';
import { jsonSchema } from '../../src/core/tool.ts';
import { settingsSchema } from '../../src/runtime/features.ts';
import { settingsForNextModel } from '../../src/runtime/models.ts';
import { parseDuration } from '../../src/util/duration.ts';
import { project } from '../support/project.ts';

const settingsOf = async (work, options = {}) =>
  (await work.run(['Done.'], { trust: true, ...options })).events[0].settings;

test("given values outrank the environment, then the project's file, then the user's", async () => {
  const work = project({ 'longrein.yaml': 'maxSteps: 2\nmaxTime: 2h\nretryTime: 2m\n' });
  work.write('../.config/longrein/longrein.yaml', 'maxSteps: 1\nmaxTime: 1h\nretryTime: 1m\neffort: low\n');
  const settings = await settingsOf(work, {
    env: { ...work.env, LONGREIN_MAX_STEPS: '3', LONGREIN_MAX_TIME: '3h' },
    settings: { maxSteps: 4 },
  });
  expect(settings).toMatchObject({ maxSteps: 4, maxTime: '3h', retryTime: '2m', effort: 'low', stallTimeout: '5m' });
});

test('a resumed run keeps its recorded settings, whatever the file says by then', async () => {
  const work = project({ 'longrein.yaml': 'verify: test -f answer\nmaxSteps: 1\n' });
  await work.run(['Done.'], { trust: true });
  work.write('longrein.yaml', 'verify: "true"\n');
  expect((await work.resume(() => 'Done.', { settings: { maxSteps: null } })).report.cause).toBe('check-failed');
});

test.each([
  ['openai-compatible/a', 'https://gateway.example/v1', 'openai-compatible/b', true],
  ['openai-compatible/a', 'https://gateway.example/v1', 'anthropic/b', false],
  ['ollama/a', 'http://localhost:11434/v1', 'anthropic/b', false],
  ['openai/a', 'http://127.0.0.1:4000/v1', 'anthropic/b', true],
])('after %s at %s, %s keeps the endpoint: %s', (model, baseUrl, next, isKept) => {
  expect(settingsForNextModel({ model, baseUrl, contextWindow: 8000, maxSteps: 5 }, next)).toEqual({
    model,
    maxSteps: 5,
    baseUrl: isKept ? baseUrl : undefined,
  });
});

describe('a settings file', () => {
  test.each([
    ['with a BOM, CRLF and comments', '\ufeff# Mine\r\n\r\nmaxSteps: 7 # enough\r\neffort: high\r\n'],
    ['in other spellings', '---\nmax-steps: "7"\nEFFORT: High\nverify:\n'],
    ['with CR alone, and spaces from a web page', '# Mine\rmaxSteps:\u00a07\reffort: high\rprices: {input: "3"}'],
  ])('reads like a clean one %s', async (_, content) => {
    expect(await settingsOf(project({ 'Longrein.yml': content }))).toMatchObject({ maxSteps: 7, effort: 'high' });
  });

  test.each([
    ['effort: low\nmaxStep: 3\n', /longrein.yaml:2: .*Did you mean maxSteps\?/],
    ['\nmaxSteps: many\n', /longrein.yaml:2: maxSteps is "many": expected number/],
    ['maxTime: soon\n', /:1: maxTime is "soon": expected a length of time/],
    ['maxSteps: 1\nmax_steps: 2\n', /:2: max_steps is set twice/],
    ['effort: low\nverify: a: b\n', /longrein.yaml:2: /],
    ['- maxSteps\n', /:1: expected lines such as/],
    ['baseUrl: http://me:secret@localhost/v1\n', /baseUrl: a password in the URL/],
    ['permission: all\n', /read-only.*ask.*auto.*full/],
    [`# ${'x'.repeat(200_000)}`, /up to 100 kB/],
  ])('is refused with its line and cause: %#', async (content, complaint) => {
    await expect(settingsOf(project({ 'longrein.yaml': content }))).rejects.toThrow(complaint);
  });
});

test.each([
  ['90', 90_000],
  ['250ms', 250],
  ['1.5h', 5_400_000],
  ['1h30m', 5_400_000],
  ['2 Minutes', 120_000],
  ['', Number.NaN],
  ['5x', Number.NaN],
  ['-1s', Number.NaN],
])('the length of time %j is %d ms', (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

test('the published schema is that of the code; "vitest -u" writes it anew', async () => {
  const schema = {
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    title: 'longrein.yaml',
    ...jsonSchema(settingsSchema(BUILTINS)),
  };
  await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot('../../docs/settings.schema.json');
});
