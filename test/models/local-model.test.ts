import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { BUILTINS } from '../../src/builtins.ts';
import { specOf } from '../../src/core/tool.ts';
import { toGrammarSchema } from '../../src/models/local/chat.ts';
import { openFeatures, toolsOf } from '../../src/runtime/features.ts';
import { project, until } from '../support/project.ts';
import { ENTER, terminal } from '../support/terminal.ts';

/** Its `npm` installs the stand-in. */
function machine(files = {}) {
  const work = project(files);
  const npm = `#!/bin/bash\nmkdir -p node_modules/node-llama-cpp; cd $_; echo '{"main": "l.mjs"}' > package.json; cp '${resolve('test/support/llama.mjs')}' l.mjs\n`;
  work.write('../bin/npm', npm, { mode: 0o755 });
  work.env.PATH = `${work.base}/bin:${work.env.PATH}`;
  return work;
}

test('nothing is fetched without consent, and after it nothing again', async () => {
  const work = machine();
  const refused = await work.spawnCli(['run', 'Hi', '--model', 'local'], { isCold: true }).ended;
  expect([refused.code, existsSync(work.home)]).toEqual([2, false]);
  expect(refused.stderr).toMatch(/needs a download of Qwen.*GB.* and node-llama-cpp.*longrein download local/);
  expect((await work.cli('download', 'local/acme/missing')).stderr).toContain('could not be fetched: HTTP 404');

  const screen = terminal(work, ['run', 'Hi', '--model', 'local'], { cols: 200 });
  await screen.shows('Download that now?');
  screen.type(`y${ENTER}`);
  await until(() => screen.code === 0);
  expect(screen.raw).toContain('[###############...............] 50% of 2 MB');
  expect((await work.cli('run', 'Hi', '--model', 'local')).stdout).toBe('Done.\n');
});

test('the guided set-up and the demo offer it', async () => {
  const work = machine();
  const demo = terminal(work, ['demo'], { cols: 200 });
  await demo.shows(/Let a small model on this machine do the job\? That downloads Qwen/);
  demo.type(`n${ENTER}`);
  await until(() => demo.code === 0);

  const screen = terminal(work, []);
  for (const question of ['Where does your model run?', 'This needs Qwen']) {
    await screen.shows(question);
    screen.type(ENTER);
  }
  await screen.shows('The model is saved');
  screen.send('Hello');
  await screen.shows('Done.');
  expect(work.read('../.config/longrein/longrein.yaml')).toBe('model: local\n');
});

test('each request extends the last with the call as the model wrote it, and the file is found from any folder', async () => {
  const replies = [
    { fullResponse: ['Half'], metadata: { stopReason: 'maxTokens' } },
    {
      fullResponse: ['Looking.'],
      functionCalls: [{ functionName: 'bash', params: { command: 'echo hi' }, raw: ['as  written'] }],
    },
  ];
  const work = machine({ 'm.gguf': JSON.stringify(replies) });
  await work.cli('download', 'm.gguf');
  expect((await work.cli('run', 'Greet.', '--model', 'm.gguf', '--preset', 'full')).code).toBe(0);
  const [, second, third] = work
    .read('m.gguf.asked')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).history);
  expect(third[1].text).toMatch(/^(\[sandbox\]\n[^<]*)?\[environment\]\n[^<]*Greet\.$/);
  expect(third.slice(0, -1)).toEqual(second.slice(0, -1));
  expect(third.at(-1).response).toMatchObject(['Looking.', { name: 'bash', result: 'hi', rawCall: ['as  written'] }]);
  const { model, usage, cost } = JSON.parse((await work.cli('show', 'last', '--json')).stdout);
  expect([model, usage.input - usage.cacheRead, cost]).toEqual([work.path('m.gguf'), 300, 0]);
});

const calling = (functionName, params) => ({ fullResponse: [], functionCalls: [{ functionName, params, raw: [] }] });

async function runSmallModel(task, replies, files = {}) {
  const work = machine({ '../smol.gguf': JSON.stringify(replies), ...files });
  await work.cli('download', '../smol.gguf');
  const ended = await work.cli('run', task, '--model', '../smol.gguf');
  const lines = work.read('../smol.gguf.asked').trim().split('\n');
  return { work, ...ended, asked: lines.map((line) => JSON.parse(line)) };
}

test('a small model must call one of a few tools, in the syntax that it knows, and answers through finish', async () => {
  const replies = [calling('bash', { command: 'find . -name a.txt > found' }), calling('finish', { answer: 'Found.' })];
  const { work, stdout, stderr, asked } = await runSmallModel('Look.', replies, { 'a.txt': '' });
  expect([stdout, work.read('found')]).toEqual(['Found.\n', './a.txt\n']);
  expect(stderr).toContain('Preset: small');
  expect(asked.map(({ mustCall, syntax }) => [mustCall, syntax])).toEqual(Array(2).fill([true, '<tool_call>']));
  expect(Object.keys(asked[0].functions)).toEqual(['read', 'edit', 'write', 'bash', 'finish']);
  const [system, , { response }] = asked[1].history;
  expect(system.text).toMatch(/\/no_think$/);
  expect(response.map(({ type }) => type)).toEqual(['segment', 'functionCall', 'segment']);
});

test("a small model's repeated call is sampled again without its tool, unless something may have changed", async () => {
  const [fails, reads] = [calling('bash', { command: 'echo ran >> log; test -f b' }), calling('read', { path: 'log' })];
  const writes = calling('write', { path: 'b', content: '' });
  const { work, asked } = await runSmallModel('Go.', [fails, reads, fails, writes, fails]);
  expect(work.read('log')).toBe('ran\nran\n');
  expect(asked.map(({ functions }) => 'bash' in functions)).toEqual([true, true, true, false, true, true]);
});

test('in a comparison, only the contestant with the preset is made to call, and a run cannot leave the preset', async () => {
  const suite = { 'suite/a/instruction.md': 'Greet.', 'suite/a/tests/test.sh': 'true', 'suite/a/task.toml': '' };
  const { work } = await runSmallModel('Go.', [], suite);
  expect(await work.cli('resume', 'last', 'More.', '--preset', 'full')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('when a run starts'),
  });

  work.write('../smol.gguf.asked', '');
  await work.cli('eval', 'compare', './suite', 'default', 'full', '--model', '../smol.gguf');
  const asked = work
    .read('../smol.gguf.asked')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const kinds = new Set(asked.map(({ mustCall, functions }) => `${mustCall} ${'plan' in functions}`));
  expect(kinds).toEqual(new Set(['true false', 'false true']));
});

test("the grammar, which demands every property, admits each tool's example and no call without what is required", () => {
  const demanding = (schema) =>
    JSON.parse(JSON.stringify(schema), (_, node) =>
      node?.type === 'object'
        ? { additionalProperties: false, ...node, required: Object.keys(node.properties ?? {}) }
        : node,
    );
  const admits = (tool, input) =>
    new Ajv({ strict: false }).validate(demanding(toGrammarSchema(specOf(tool).parameters)), input);
  const tools = toolsOf(openFeatures(BUILTINS));
  expect(tools.filter((tool) => !admits(tool, tool.example)).map(({ name }) => name)).toEqual([]);
  const bash = tools.find(({ name }) => name === 'bash');
  const calls = [
    { command: 'ls' },
    { command: 'ls', background: true },
    { timeout: 1 },
    { command: 1 },
    { command: 'ls', x: 1 },
  ];
  expect(calls.map((input) => admits(bash, input))).toEqual([true, true, false, false, false]);
});
