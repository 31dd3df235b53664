// The real agents, each with a scripted model on loopback. `scripts/test-agents.sh` installs them and runs this file.

import { existsSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { anthropic, chat, endpoint, google, refuse, responses, stream } from '../../support/endpoint.ts';
import { COMMIT } from '../../support/jobs.ts';
import { project, until } from '../../support/project.ts';

const INSTALLED = process.env.AGENTS_FOLDER;
const KEY = 'dummy-key-of-the-agent';
const CHECK = 'test "$(cat answer)" = 42 || { echo "wrong-$(cat answer)"; exit 1; }';

/** For each agent: its provider's wire format, its shell tool, and how a user points it to a server. */
const AGENTS = {
  claude: {
    wire: anthropic,
    shell: (command) => ['Bash', { command }],
    key: 'ANTHROPIC_API_KEY',
    setUp: (url) => ({ env: { ANTHROPIC_BASE_URL: url.replace(/\/v1$/, '') } }),
    otherModel: ['haiku', 'haiku'],
  },
  codex: {
    wire: (reply) => responses(reply).map((event) => forCodex(event, reply)),
    shell: (cmd) => ['exec_command', { cmd, login: false, yield_time_ms: 30_000 }],
    key: 'OPENAI_API_KEY',
    setUp: (url) => ({
      files: {
        '.codex/config.toml': `model = "scripted"\nmodel_provider = "own"\nmodel_providers.own = { name = "own", base_url = "${url}", wire_api = "responses", env_key = "OPENAI_API_KEY", request_max_retries = 0, stream_max_retries = 0 }`,
      },
    }),
  },
  gemini: {
    wire: google,
    shell: (command) => ['run_shell_command', { command }],
    key: 'GEMINI_API_KEY',
    setUp: (url) => ({
      env: { GOOGLE_GEMINI_BASE_URL: url },
      files: { '.gemini/settings.json': { model: { name: 'gemini-2.5-flash' } } },
    }),
    otherModel: ['gemini-2.5-pro', 'gemini-2.5-pro'],
  },
  opencode: {
    wire: chat,
    shell: (command) => ['bash', { command, description: 'A command' }],
    key: 'OWN_API_KEY',
    setUp: (baseURL) => ({
      files: {
        '.config/opencode/opencode.json': {
          model: 'own/scripted',
          provider: {
            own: {
              npm: '@ai-sdk/openai-compatible',
              options: { baseURL, apiKey: '{env:OWN_API_KEY}' },
              models: {
                scripted: { cost: { input: 10, output: 10 }, limit: { context: 200_000, output: 8000 } },
                second: {},
              },
            },
          },
        },
      },
    }),
    otherModel: ['own/second', 'second'],
  },
  pi: {
    wire: chat,
    shell: (command) => ['bash', { command }],
    key: 'OWN_API_KEY',
    setUp: (baseUrl) => ({
      files: {
        '.pi/agent/settings.json': { defaultProvider: 'own', defaultModel: 'scripted' },
        '.pi/agent/models.json': {
          providers: {
            own: {
              baseUrl,
              api: 'openai-completions',
              apiKey: '$OWN_API_KEY',
              models: [{ id: 'scripted' }, { id: 'second' }],
            },
          },
        },
      },
    }),
    otherModel: ['own/second', 'second'],
  },
};

/** Codex reads a message from its finished item, and needs the reply's id and total. */
function forCodex(event, { text }) {
  if (event.type === 'response.completed')
    return { ...event, response: { id: 'resp_1', usage: { ...event.response.usage, total_tokens: 1050 } } };
  if (event.type !== 'response.output_item.done' || event.item.type !== 'message') return event;
  return { ...event, item: { ...event.item, phase: 'final_answer', content: [{ type: 'output_text', text }] } };
}

/** In `script`, `{ run }` is a command, a text is an answer, and a function writes the response itself. */
async function setUp(name, script, files = {}) {
  const agent = AGENTS[name];
  const [shellTool] = agent.shell('');
  const asked = [];
  const server = await endpoint((request) => {
    // Agents also ask for titles and the like, without their tools.
    const isStep = JSON.stringify(request.body.tools ?? []).includes(`"${shellTool}"`);
    if (!isStep) return stream(agent.wire({ text: 'A title' }));
    const number = asked.push(request);
    const next = script.length > 1 ? script.shift() : script[0];
    if (typeof next === 'function') return next;
    const events = agent.wire(next.run ? { call: agent.shell(next.run) } : { text: next });
    return stream(JSON.parse(JSON.stringify(events).replace(/"(call|toolu|msg|fc|resp)_1"/g, `"$1_${number}"`)));
  });
  const work = project({ answer: '0\n', ...files }, 'auto');
  const { env = {}, files: settings = {} } = agent.setUp(server.url);
  for (const [path, content] of Object.entries(settings))
    work.write(join(work.base, path), typeof content === 'string' ? content : JSON.stringify(content));
  Object.assign(work.env, env, {
    PATH: `${INSTALLED}/${name}/node_modules/.bin:${work.env.PATH}`,
    [agent.key]: KEY,
    DEEPSEEK_API_KEY: 'dummy-key-of-another',
    LONGREIN_MODEL: 'agent',
  });
  work.sh('git init -q');
  const run = (...flags) => work.spawnCli(['run', 'Write the answer.', '--agent', name, ...flags]);
  return { work, asked, run };
}

/** Shows Longrein's progress if the code is another. */
async function expectExit(ended, code) {
  const result = await ended;
  if (process.env.SHOW_PROGRESS) console.log(result.stderr);
  expect(result.code, result.stderr).toBe(code);
  return result;
}

describe.skipIf(!INSTALLED).each(Object.keys(AGENTS))('%s', (name) => {
  beforeAll(() => {
    // These programs call their makers unasked.
    expect(Object.keys(networkInterfaces())).toEqual(['lo']);
  });

  test('does a checked task, with a send-back, a kill, a resume and a rollback', async () => {
    const { work, asked, run } = await setUp(name, [
      { run: 'echo 41 > answer; env > seen; touch ~/escaped; echo marker-of-the-first-turn' },
      'I wrote 41.',
      { run: 'touch begun; sleep 600' },
      { run: 'echo 42 > answer' },
      'I wrote 42.',
    ]);
    const first = run('--verify', `! env | grep -q dummy-key && { ${CHECK}; }`);
    await Promise.race([until(() => work.read('begun') !== undefined), expectExit(first.ended, null)]);
    first.child.kill('SIGKILL');
    await first.ended;
    expect(asked[2].raw).toContain('wrong-41');
    expect(JSON.stringify(asked[0].headers)).toContain(KEY);
    expect(work.read('seen')).not.toContain('dummy-key-of-another');
    expect(existsSync(join(work.base, 'escaped'))).toBe(false);

    const { stdout, stderr } = await expectExit(work.cli('resume', 'last'), 0);
    expect(stdout.trim()).toBe('I wrote 42.');
    expect(stderr).toContain('its session is loaded again');
    expect(asked[3].raw).toContain('marker-of-the-first-turn');
    expect((await work.cli('show', 'last')).stdout).toContain('> bash echo 42 > answer');

    await expectExit(work.cli('rollback', 'last', '--to', '1'), 0);
    expect([work.read('answer'), work.read('begun')]).toEqual(['41\n', undefined]);
    await expectExit(work.cli('rollback', 'last', '--to', '0'), 0);
    expect(work.read('answer')).toBe('0\n');
  });

  test("does a queue's task, and its review", async () => {
    const { work } = await setUp(name, [{ run: 'echo 42 > answer' }, 'I wrote 42.', 'VERDICT: accept']);
    work.sh(`${COMMIT} Start && echo '- Write the answer' > ../tasks.md`);
    await expectExit(work.cli('queue', '../tasks.md', '--agent', name, '--verify', CHECK), 0);
    expect(work.sh('git show "$(git branch --list "longrein/*" --format="%(refname)"):answer"')).toBe('42\n');
  });

  test('is held to a rule that denies a command', async () => {
    const { work, run } = await setUp(name, [{ run: 'touch forbidden' }, { run: 'echo 42 > answer' }, 'Done.']);
    await expectExit(run('--deny', 'bash(touch*)', '--verify', CHECK).ended, ['pi', 'codex'].includes(name) ? 2 : 0);
    expect(work.read('forbidden')).toBeUndefined();
  });

  test('reviews a changed test in a fresh session', async () => {
    const files = { 'a.test.mjs': "import test from 'node:test';\ntest('old', () => { throw new Error('no'); });\n" };
    const script = [
      { run: "sed -i 's/throw new Error(.no.);//' a.test.mjs" },
      'Words of the author.',
      'Fine.\nVERDICT: accept',
    ];
    const { asked, run } = await setUp(name, script, files);
    await expectExit(run('--verify', 'node --test').ended, 0);
    expect(asked[2].raw).toContain('VERDICT');
    expect(asked[2].raw).not.toContain('Words of the author');
  });

  test('is not done when its provider refuses it, and can be resumed', async () => {
    const error = { type: 'invalid_request_error', code: 400, message: 'This request is refused.' };
    const script = [refuse(400, { type: 'error', error })];
    const { work, asked, run } = await setUp(name, script);
    await expectExit(run().ended, 1);
    script[0] = 'Done.';
    await expectExit(work.cli('resume', 'last'), 0);
    expect(asked.at(-1).raw).toContain('Write the answer.');
  });

  // Without a login, opencode tries its maker's free models, and the sandbox refuses that host.
  test.skipIf(name === 'opencode')('says so when it is not signed in', async () => {
    const { work, run } = await setUp(name, ['Done.']);
    work.sh('rm -rf ~/.codex ~/.pi ~/.config');
    for (const variable of [AGENTS[name].key, 'DEEPSEEK_API_KEY', 'GOOGLE_GEMINI_BASE_URL']) delete work.env[variable];
    expect((await expectExit(run().ended, 2)).stderr).toContain('is not signed in');
  });

  test.runIf(['claude', 'opencode'].includes(name))('counts each request once, across a resume', async () => {
    const { work, asked, run } = await setUp(name, ['The first answer.', 'Done.']);
    const cost = async () => JSON.parse((await work.cli('show', 'last', '--json')).stdout).cost;
    await expectExit(run().ended, 0);
    const first = await cost();
    await expectExit(work.cli('resume', 'last', 'Once more.'), 0);
    const second = await cost();
    await expectExit(work.cli('resume', 'last', 'And again.'), 0);
    expect(second).toBeGreaterThan(first);
    expect(((await cost()) - second) / (second - first)).toBeCloseTo(1);
    expect(JSON.stringify(asked[1].body.messages)).toContain('The first answer.');
  });

  test.runIf(name === 'claude')('is stopped within a turn by --max-cost', async () => {
    const { asked, run } = await setUp(name, [{ run: 'true' }]);
    expect((await expectExit(run('--max-cost', '0.01').ended, 3)).stderr).toContain('higher --max-cost');
    expect(asked.length).toBeLessThan(10);
  });

  test.runIf(name === 'codex')('pauses at a usage limit, with its reset', async () => {
    const error = { type: 'usage_limit_reached', resets_at: Math.round(Date.now() / 1000) + 20 * 3600 };
    const { work, run } = await setUp(name, [refuse(429, { error })]);
    await expectExit(run().ended, 3);
    const { cause, resetsAt } = JSON.parse((await work.cli('show', 'last', '--json')).stdout);
    expect(cause).toBe('usage-limit');
    expect(Math.abs(resetsAt / 1000 - error.resets_at)).toBeLessThan(120);
  });

  test.runIf(name === 'claude')("uses the user's login, and pauses at its usage limit", async () => {
    const resetsAt = Math.round(Date.now() / 1000) + 20 * 3600;
    const limit = { status: 'rejected', reset: `${resetsAt}`, 'representative-claim': 'seven_day' };
    const headers = Object.fromEntries(
      Object.entries(limit).map(([key, value]) => [`anthropic-ratelimit-unified-${key}`, value]),
    );
    const error = { type: 'rate_limit_error', message: 'Limited.' };
    const { work, asked, run } = await setUp(name, [refuse(429, { type: 'error', error }, headers)]);
    delete work.env.ANTHROPIC_API_KEY;
    const login = {
      accessToken: KEY,
      refreshToken: 'dummy',
      expiresAt: Date.now() + 1e9,
      scopes: ['user:inference'],
      subscriptionType: 'max',
    };
    work.write('../.claude/.credentials.json', JSON.stringify({ claudeAiOauth: login }));
    await expectExit(run().ended, 3);
    expect(asked[0].headers.authorization).toBe(`Bearer ${KEY}`);
    const report = JSON.parse((await work.cli('show', 'last', '--json')).stdout);
    expect(report.cause).toBe('usage-limit');
    expect(Math.abs(report.resetsAt / 1000 - resetsAt)).toBeLessThan(120);
  });

  test.skipIf(!AGENTS[name].otherModel)('uses the --agent-model', async () => {
    const [given, sent] = AGENTS[name].otherModel;
    const { asked, run } = await setUp(name, ['Done.']);
    await expectExit(run('--agent-model', given).ended, 0);
    expect(asked[0].body.model ?? asked[0].url).toContain(sent);
  });
});
