// `doctor --live`, against a scripted model that does its three tasks from what each request shows.
import { expect, test } from 'vitest';
import { endpoint, refuse, stream } from '../support/endpoint.ts';
import { project } from '../support/project.ts';
import { DEEPSEEK, KEY } from '../support/providers.ts';

const CACHED = { prompt_tokens: 6000, completion_tokens: 50, prompt_tokens_details: { cached_tokens: 5000 } };

function model({ isBare = false } = {}) {
  const reply = (delta) =>
    stream([{ choices: [{ delta, finish_reason: 'stop' }], usage: isBare ? undefined : CACHED }, '[DONE]']);
  const reads = (...paths) =>
    reply({
      reasoning_content: isBare ? undefined : 'Hmm.',
      tool_calls: paths.map((path) => ({ id: path, function: { name: 'read', arguments: JSON.stringify({ path }) } })),
    });
  return ({ body, headers }) => {
    const all = JSON.stringify(body.messages);
    const numbers = [...new Set(all.match(/(?<=\\t|number )\d{6}\b/g))];
    const known = reply({ content: numbers.map((number) => `number ${number}`).join(' and ') });
    if (isBare && all.includes('image_url')) return refuse(400, { error: { message: 'Images are not supported.' } });
    if (headers['x-longrein-purpose'] === 'compact' || all.includes('Without reading')) return known;
    if (all.includes('image_url')) return reply({ content: 'Yellow.' });
    if (all.includes('cannot be shown')) return reply({ content: 'I cannot see it.' });
    if (all.includes('Read square.png')) return reads('square.png');
    if (numbers.length === 2) return known;
    return isBare ? reads(numbers.length ? 'second.txt' : 'first.txt') : reads('first.txt', 'second.txt');
  };
}

const doctor = (work, env, ...args) => work.spawnCli(['doctor', '--live', ...args], { env }).ended;

function statusesOf(stdout) {
  const findings = stdout.trim().split('\n').map(JSON.parse);
  return Object.fromEntries(findings.map(({ subject, status }) => [subject, status]));
}

test('proves each capability, and leaves no run, file or key behind', async () => {
  const { url } = await endpoint(model());
  const work = project();
  const { code, stdout } = await doctor(work, { DEEPSEEK_API_KEY: KEY }, '--model', DEEPSEEK, '--base-url', url);
  const rows = [...stdout.matchAll(/^(ok|warn|fail|skip) +(\w+(?: \w+)?) /gm)].map(
    ([, status, subject]) => `${status} ${subject}`,
  );
  const subjects = [
    'tool call',
    'parallel calls',
    'reasoning',
    'cache',
    'image',
    'compaction',
    'usage',
    'price',
    'window',
  ];
  expect([code, rows]).toEqual([0, subjects.map((subject) => `ok ${subject}`)]);
  expect(stdout).not.toContain(KEY);
  expect(work.sh('ls . .. ../data')).not.toMatch(/longrein-live|runs|first/);
});

test('says what a bare server lacks', async () => {
  const { url } = await endpoint(model({ isBare: true }));
  const { code, stdout } = await doctor(project(), {}, '--json', '--model', 'openai-compatible/x', '--base-url', url);
  expect(code).toBe(0);
  expect(statusesOf(stdout)).toEqual({
    'tool call': 'ok',
    'parallel calls': 'warn',
    reasoning: 'skip',
    cache: 'warn',
    image: 'warn',
    compaction: 'ok',
    usage: 'warn',
    price: 'warn',
    window: 'warn',
    adjusted: 'warn',
  });
});

test('with --all, tries each provider whose key is set, and fails if one does', async () => {
  const wrongKey = await endpoint(() => refuse(401, { error: { message: `Wrong key ${KEY}` } }));
  const scripted = model();
  const gateway = await endpoint((request) =>
    request.url.endsWith('/responses') ? refuse(404, {}) : scripted(request),
  );
  const env = {
    ANTHROPIC_API_KEY: KEY,
    ANTHROPIC_BASE_URL: wrongKey.url,
    OPENAI_API_KEY: KEY,
    OPENAI_BASE_URL: gateway.url,
  };
  const { code, stdout } = await doctor(project(), env, '--all');
  expect(code).toBe(1);
  expect(stdout).toMatch(/^anthropic\/.*\nfail +tool call .*401[\s\S]*^openai\/.*\nok +tool call/m);
  expect(stdout).not.toContain(KEY);
});

test('fails a model that answers without its tools', async () => {
  const guesses = stream([{ choices: [{ delta: { content: 'Seven.' }, finish_reason: 'stop' }] }]);
  const { flags } = await endpoint(() => guesses);
  const { code, stdout } = await doctor(project(), {}, '--json', ...flags);
  expect([code, statusesOf(stdout)['tool call']]).toEqual([1, 'fail']);
});
