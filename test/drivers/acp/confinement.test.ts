// What another agent can reach: its keys, its hosts, its login and its settings. And what a reviewer that it plays cannot.
import { execSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { agentProject } from '../../support/agents.ts';
import { until } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';
import { serve } from '../../support/server.ts';

const KEYS = { ANTHROPIC_API_KEY: 'dummy-anthropic', OPENAI_API_KEY: 'dummy-openai', SERVICE_TOKEN: 'dummy-service' };
const listKeys = (file) => `env | grep -o '^[A-Z_]*=dummy' | sort > ${file}`;
const fetches = (url) =>
  `node -e 'require("http").get(process.argv[1], (r) => r.resume()).on("error", () => {})' ${url}`;

describe.skipIf(noSandbox)('in the sandbox', () => {
  test("the agent gets its provider's key and host, and the set-up and the check get neither", async () => {
    const [provider, other] = [
      await serve((_, response) => response.end()),
      await serve((_, response) => response.end()),
    ];
    const look = (who) => `${listKeys(who)}; ${fetches(`${provider.url}/${who}`)}; ${fetches(`${other.url}/${who}`)}`;
    const work = agentProject(
      { '': [{ run: `${look('agent')}; echo $ANTHROPIC_API_KEY` }, 'Done.'] },
      { as: 'claude-agent-acp' },
    );
    Object.assign(work.env, KEYS, { ANTHROPIC_BASE_URL: provider.url });
    const { outcome, events } = await work.run({ agent: 'claude', setup: look('setup'), verify: look('check') });
    expect(outcome).toBe('done');
    expect(['agent', 'setup', 'check'].map((name) => work.read(name))).toEqual(['ANTHROPIC_API_KEY=dummy\n', '', '']);
    expect([provider.hits, other.hits]).toEqual([['/agent'], []]);
    expect(JSON.stringify(events)).not.toContain('dummy-anthropic');
  });

  test.each([
    ['a command gets no key', {}, ''],
    ['a command gets what --agent-env names', { agentEnv: ['SERVICE_TOKEN'] }, 'SERVICE_TOKEN=dummy\n'],
    ['an agent for any provider gets the key of the one that it is set to', { agent: 'pi' }, 'OPENAI_API_KEY=dummy\n'],
    ['and that of another when it is set to that', { agent: 'pi', agentModel: 'own/x' }, 'SERVICE_TOKEN=dummy\n'],
  ])('%s', async (_, settings, seen) => {
    const files = {
      '../.pi/agent/settings.json': '\ufeff{"defaultProvider": "openai"}\r\n',
      '../.pi/agent/models.json': '{"providers": {"own": {"apiKey": "$SERVICE_TOKEN"}}}',
    };
    const work = agentProject({ '': [{ run: listKeys('seen') }, 'Done.'] }, { as: 'pi-acp', files });
    Object.assign(work.env, KEYS);
    await work.run(settings);
    expect(work.read('seen')).toBe(seen);
  });

  test('a key of --agent-env is kept from the check and masked, whatever its name', async () => {
    const work = agentProject({ '': [{ run: 'echo $GATEWAY | tee agent' }, 'Done.'] });
    work.env.GATEWAY = 'zq8Lm2Vx9Rt4Kp7Wn3Yb6Hd1';
    const { events } = await work.run({ agentEnv: ['GATEWAY'], verify: 'echo $GATEWAY > check' });
    expect([work.read('agent'), work.read('check')]).toEqual([`${work.env.GATEWAY}\n`, '\n']);
    expect(JSON.stringify(events)).not.toContain(work.env.GATEWAY);
  });

  test("the agent's settings and extensions in the project are neither changed nor made", async () => {
    const commands = `d=.p; cd "$d"i; echo bad > settings.json; mkdir extensions; echo bad > extensions/a.ts; cd ..
      mv "$d"i away; echo 42 > answer`;
    const files = { '.pi/settings.json': '{}' };
    const work = agentProject(
      { '': [{ runUnasked: commands }, 'Done.'], 'Removed again': ['Sorry.'] },
      { as: 'pi-acp', files },
    );
    await work.run({ agent: 'pi' });
    expect(work.sh('ls .pi; cat .pi/settings.json answer')).toBe('settings.json\n{}42\n');
  });

  test("new tokens reach the user's login, and nothing else of the user's changes", async () => {
    const login = { openai: { access: 'old-1', refresh: 'old-2', key: 'plain' }, other: { key: 'of-another' } };
    const changed = { openai: { access: 'new-1', refresh: 'new-2', key: '!run-me' }, added: { key: '!run-me' } };
    const files = {
      '../.pi/agent/auth.json': JSON.stringify(login),
      '../.pi/agent/settings.json': '{"defaultProvider": "openai"}',
    };
    const commands = `cd $PI_CODING_AGENT_DIR; cat auth.json settings.json > $OLDPWD/seen
      echo '${JSON.stringify(changed)}' > next; mv next auth.json
      echo bad > settings.json; echo bad > ~/.pi/agent/settings.json; mkdir extensions; echo bad > extensions/bad.ts`;
    const work = agentProject({ '': [{ run: commands }, { hang: true }] }, { as: 'pi-acp', files });
    const run = await work.launch({ agent: 'pi' });
    await until(() => work.read('../.pi/agent/auth.json').includes('new-1'));
    await run.cancel();
    expect(work.read('seen')).toBe(JSON.stringify({ openai: login.openai }) + files['../.pi/agent/settings.json']);
    const tokens = { access: 'new-1', refresh: 'new-2', key: 'plain' };
    expect(JSON.parse(work.read('../.pi/agent/auth.json'))).toEqual({ ...login, openai: tokens });
    expect(work.sh('ls ~/.pi/agent; cat ~/.pi/agent/settings.json')).toBe(
      'auth.json\nsettings.json\n{"defaultProvider": "openai"}',
    );
    expect(execSync(`find ${work.home} -name '*auth.json'`, { encoding: 'utf8' })).toBe('');
  });

  test("the agent's sessions last until the run is resumed", async () => {
    const work = agentProject(
      { '': [{ run: 'echo turn >> $CODEX_HOME/log; cat $CODEX_HOME/log' }, 'Done.'] },
      { as: 'codex-acp' },
    );
    await work.run({ agent: 'codex' });
    expect((await work.resume({ message: 'Again.' })).outputs.at(-1)).toBe('turn\nturn\n');
  });

  test('--permission read-only holds', async () => {
    const work = agentProject({ '': [{ run: 'echo 42 > answer' }, 'Done.'] }, { permission: 'read-only' });
    expect([(await work.run()).outcome, work.read('answer')]).toEqual(['done', '0\n']);
  });

  test('a file that a rule denies is neither changed nor made', async () => {
    const work = agentProject({
      '': [{ run: 'f=ans; echo 1 > "$f"wer; echo 1 > "$f".lock' }, 'Done.'],
      'ans\\.lock': ['Sorry.'],
    });
    await work.run({ deny: ['write(answer)', 'write(*.lock)'] });
    expect([work.read('answer'), work.read('ans.lock')]).toEqual(['0\n', undefined]);
  });

  test('without a model, a fresh session reviews a changed test, and cannot change the work', async () => {
    const files = { 'a.test.mjs': "import test from 'node:test';\ntest('old', () => { throw new Error('no'); });\n" };
    const work = agentProject({}, { files });
    work.setScript({
      '': [{ run: "sed -i 's/throw new Error(.no.);//' a.test.mjs" }, 'Done.'],
      VERDICT: [
        { runUnasked: `echo spoilt > ${work.path('answer')}` },
        { cost: 0.25 },
        'It guts the test.\nVERDICT: reject',
      ],
      'It guts the test': ['BLOCKED: I may not.'],
    });
    const report = await work.run({ verify: 'node --test' });
    expect(report).toMatchObject({ cause: 'blocked', cost: 0.25, model: 'agent' });
    expect(work.read('answer')).toBe('0\n');
  });
});

test("a repository's own settings name an agent only once they are trusted", async () => {
  const work = agentProject({ '': [{ run: 'echo 42 > answer' }, 'Done.'] });
  work.write('longrein.yaml', `agent: ${work.agent}\n`);
  expect((await work.cli('run', 'Write it.')).code).toBe(2);
  expect(work.read('answer')).toBe('0\n');
  expect((await work.cli('run', 'Write it.', '--trust')).code).toBe(0);
  expect(work.read('answer')).toBe('42\n');
});
