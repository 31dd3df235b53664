import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { BUILTINS } from '../../src/builtins.ts';
import { resolveCall } from '../../src/core/calls.ts';
import { defineTool } from '../../src/index.ts';
import { openFeatures, toolsOf } from '../../src/runtime/features.ts';
import { call } from '../../src/testing.ts';
import { bash, news, project } from '../support/project.ts';

const tools = toolsOf(openFeatures(BUILTINS));

test.each(tools)("$name's example is a valid call of it", async ({ name, example }) => {
  expect((await resolveCall({ name, arguments: JSON.stringify(example) }, tools)).problem).toBeUndefined();
});

describe('a call with one reading is repaired', () => {
  test.each([
    ['Bash', '{"command": "ls"}', { command: 'ls' }],
    ['functions.bash', '{"cmd": "ls", "description": "List"}', { command: 'ls' }],
    ['bash', "{command: 'ls', background: 'True', timeout: '30',}", { command: 'ls', background: true, timeout: 30 }],
    ['bash', '```json\n{"command": "a\nb"}\n```', { command: 'a\nb' }],
    ['bash', '"{\\"command\\": \\"ls\\"}"', { command: 'ls' }],
    ['bash', '{"arguments": {"command": "ls", "timeout": null}}', { command: 'ls' }],
    ['edit', '{"file_path": "a", "oldString": 1, "new_str": ""}', { path: 'a', old_string: '1', new_string: '' }],
    ['tool_call', '{"name": "blocked", "arguments": "{\\"reason\\": \\"no\\"}"}', { reason: 'no' }],
  ])('%s %s', async (name, written, input) => {
    expect((await resolveCall({ name, arguments: written }, tools)).input).toEqual(input);
  });
});

describe('any other is answered with what to send', () => {
  test.each([
    ['run_shell', '{}', /no tool "run_shell".*bash, job, read/],
    ['reed', '{}', /Did you mean read\?/],
    ['bash', 'ls please', /not JSON.*bash \{command: string, timeout\?: number.*such as \{"command"/s],
    ['bash', '{"command": "rm x", "cwd": "sub"}', /no argument "cwd"/],
    ['bash', '{"command": "a", "cmd": "b"}', /command is given twice/],
    ['bash', '{"command": "a", "timeout": "soon"}', /timeout: .*expected number/],
    ['grep', '{"pattern": "\\d+"}', /\\d is no JSON escape/],
    ['edit', '', /path is missing; old_string is missing/],
  ])('%s %s', async (name, written, problem) => {
    expect((await resolveCall({ name, arguments: written }, tools)).problem).toMatch(problem);
  });
});

describe('a call written into the text', () => {
  const json = '{"name": "bash", "arguments": {"command": "touch made"}}';

  test.each([
    json,
    `\`\`\`json\n${json}\n\`\`\``,
    `<think>Hm.</think>I will make it.\n<tool_call>\n${json}\n</tool_call>`,
    '<tool_call>\n<function=bash>\n<parameter=command>\ntouch made\n</parameter>\n</function>\n</tool_call>',
  ])('is run if it has one reading: %s', async (text) => {
    const work = project();
    expect((await work.run([text, 'Done.'])).report.answer).toBe('Done.');
    expect(work.read('made')).toBe('');
  });

  test.each([
    `I could run this:\n\`\`\`json\n${json}\n\`\`\``,
    `<tool_call>${json.slice(0, -3)}`,
    json.slice(0, -3),
    `\`\`\`json\n${json}\n\`\`\`\nThat makes it.`,
    '<｜tool▁calls▁begin｜>bash',
    `<tool_call>${json}</tool_call> It printed 42.`,
  ])('is otherwise neither run nor taken for the answer: %s', async (text) => {
    const work = project();
    const { report, requests } = await work.run([text, 'Done.']);
    expect([report.answer, work.read('made')]).toEqual(['Done.', undefined]);
    expect(news(requests[1])).toContain('real tool call');
  });

  test.each(['{"name": "Ada", "input": 3}', 'The parser now handles `<tool_call>` tags.'])(
    'is not seen in an answer such as %s',
    async (text) => {
      expect((await project().run([text])).report.answer).toBe(text);
    },
  );
});

test('nothing of a reply is run if one of its calls stops short', async () => {
  const work = project();
  const cut = { calls: [...bash('touch first').calls, ...call('bash', '{"command": "touch second').calls] };
  const { requests } = await work.run([cut, 'Done.']);
  expect(work.sh('ls')).toBe('');
  expect(news(requests[1])).toContain('cut off');
});

describe('the calls of one reply', () => {
  const tool = (name, readOnly, run, more = {}) =>
    defineTool({ name, description: name, input: z.object({}), example: {}, readOnly, timeout: 20, run, ...more });
  const reply = (...names) => ({ calls: names.map((name) => ({ name, arguments: {} })) });

  test('run side by side while they are read-only, and otherwise in order', async () => {
    const log = [];
    const logged = (name) => async () => {
      log.push(`+${name}`);
      await new Promise((resolve) => setTimeout(resolve, 20));
      log.push(`-${name}`);
      return name;
    };
    await project().run([reply('look', 'look', 'act', 'act', 'look'), 'Done.'], {
      tools: [tool('look', true, logged('l')), tool('act', false, logged('a'))],
    });
    expect(log.join(' ')).toBe('+l +l -l -l +a -a +a -a +l -l');
  });

  test('are bounded in time and size, and may fail, without harm to the run', async () => {
    const own = [
      tool('hangs', true, () => new Promise(() => {}), { timeout: 0.05 }),
      tool('floods', true, () => 'word\n'.repeat(100_000)),
      tool('throws', true, () => Promise.reject(new Error('Try the other door.'))),
    ];
    const { results, report } = await project().run([reply('hangs', 'floods', 'throws'), 'Done.'], { tools: own });
    expect(results.map(({ status }) => status)).toEqual(['timeout', 'ok', 'error']);
    expect(results[1].text.length).toBeLessThan(17_000);
    expect([results[2].text, report.outcome]).toEqual(['Try the other door.', 'done']);
  });

  test('reach a deferred tool by search, through tool_call and by its name, with the tool list unchanged', async () => {
    const own = [
      tool('refund_invoice', false, () => 'refunded', { deferred: true }),
      tool('send_mail', false, () => 'sent', { deferred: true }),
    ];
    const script = [
      call('tool_search', { query: 'refunds' }),
      call('tool_call', { name: 'refund_invoice' }),
      call('send_mail'),
      'Done.',
    ];
    const { results, requests } = await project().run(script, { tools: own });
    expect(results.map(({ text }) => text)).toEqual([
      expect.stringMatching(/refund_invoice(?!.*send_mail)/s),
      'refunded',
      'sent',
    ]);
    expect(requests[3].tools).toEqual(requests[0].tools);
    expect(JSON.stringify(requests[0].tools)).not.toContain('refund');
  });
});

test('a made-up result is no answer', async () => {
  const { report, requests } = await project().run([
    '<tool_response>\n"Created it."\n</tool_response>',
    'It is not made.',
  ]);
  expect([report.answer, requests[1].messages.at(-1).text]).toEqual([
    'It is not made.',
    expect.stringContaining('Do not write out results'),
  ]);
});
