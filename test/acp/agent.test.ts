import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { client, ndJsonStream } from '@agentclientprotocol/sdk';
import { expect, test } from 'vitest';
import { PROVIDERS } from '../../src/models/providers.ts';
import { calls, chat, endpoint, runs, says, stream } from '../support/endpoint.ts';
import { project, until } from '../support/project.ts';
import { noSandbox } from '../support/sandbox.ts';
import { DOWN, ENTER, ESC, terminal } from '../support/terminal.ts';

/** The official client, connected to a process of its own. `choose` answers the requests for permission. */
async function editor(work, flags, choose = (_request) => 'once') {
  const { child, ended } = work.spawnCli(['acp', ...flags]);
  const updates = [];
  const { agent } = client({ name: 'test' })
    .onNotification('session/update', ({ params }) => void updates.push(params.update))
    .onRequest('session/request_permission', async ({ params }) => ({
      outcome: { outcome: 'selected', optionId: await choose(params) },
    }))
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  const { authMethods } = await agent.request('initialize', { protocolVersion: 1 });
  return {
    agent,
    authMethods,
    updates,
    of: (kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind),
    open: async (mcpServers = []) => (await agent.request('session/new', { cwd: work.folder, mcpServers })).sessionId,
    say: async (sessionId, text, ...more) =>
      (await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }, ...more] })).stopReason,
    leave: () => child.stdin.end() && ended,
  };
}

test('a turn streams words, calls, diffs and the plan, and asks for permission', async () => {
  const work = project({ 'a.txt': 'old\n' }, 'ask');
  const edit = calls('edit', { path: 'a.txt', old_string: 'old', new_string: 'new' });
  const server = await endpoint([
    calls('plan', { items: [{ text: 'Edit', state: 'done' }] }),
    edit,
    runs('touch denied'),
    says('Edited.'),
  ]);
  const [asked, offered] = [[], []];
  const zed = await editor(work, server.flags, ({ toolCall, options }) => {
    offered.push(options.find(({ kind }) => kind === 'allow_always').name);
    return asked.push(toolCall.toolCallId) === 1 ? 'once' : 'no';
  });
  const link = { type: 'resource_link', name: 'a.txt', uri: `file://${work.path('a.txt')}` };
  expect(await zed.say(await zed.open(), 'Change', link)).toBe('end_turn');

  expect([work.read('a.txt'), work.read('denied')]).toEqual(['new\n', undefined]);
  expect(JSON.stringify(server.requests[0].body)).toContain(`Change @${work.path('a.txt')}`);
  expect(offered.join()).toMatch(/any change to a.txt.*exactly `touch denied`/);
  expect(zed.of('plan')[0].entries).toEqual([{ content: 'Edit', status: 'completed', priority: 'medium' }]);
  expect(zed.of('tool_call')[1]).toMatchObject({
    kind: 'edit',
    content: [{ type: 'diff', path: work.path('a.txt'), oldText: 'old\n', newText: 'new\n' }],
  });
  expect(asked).toEqual(
    zed
      .of('tool_call')
      .slice(1)
      .map(({ toolCallId }) => toolCallId),
  );
  expect(
    zed
      .of('tool_call_update')
      .map(({ status }) => status)
      .slice(-2),
  ).toEqual(['completed', 'failed']);
  expect(zed.of('agent_message_chunk').map(({ content }) => content.text)).toEqual(['Edited.']);
});

test('a turn can be cancelled, and the conversation loaded by another process', async () => {
  const work = project();
  const server = await endpoint([runs('echo $$ > pid; sleep 60'), says('First.'), says('Second.')]);
  const zed = await editor(work, server.flags);
  const sessionId = await zed.open();
  const turn = zed.say(sessionId, 'Wait.');
  await until(() => work.isRunning('pid'));
  await zed.agent.notify('session/cancel', { sessionId });
  expect([await turn, work.isRunning('pid')]).toEqual(['cancelled', false]);
  expect(await zed.say(sessionId, 'Again.')).toBe('end_turn');
  expect((await zed.leave()).code).toBe(0);

  const next = await editor(work, server.flags);
  expect((await next.agent.request('session/list', { cwd: work.folder })).sessions).toMatchObject([
    { sessionId, title: 'Wait.' },
  ]);
  await next.agent.request('session/load', { sessionId, cwd: work.folder, mcpServers: [] });
  expect(next.updates.flatMap(({ content }) => content?.text ?? [])).toEqual(['Wait.', 'Again.', 'First.']);
  await next.say(sessionId, 'More.');
  expect(JSON.stringify(server.requests[2].body)).toMatch(/Wait.*First.*More/);
});

test("the editor's MCP servers are there for the model", async () => {
  const server = await endpoint([calls('mcp__all__echo', { message: 'ping' }), says('Done.')]);
  const zed = await editor(project(), server.flags);
  const args = [resolve('node_modules/@modelcontextprotocol/server-everything/dist/index.js')];
  await zed.say(await zed.open([{ name: 'all', command: process.execPath, args, env: [] }]), 'Echo.');
  expect(server.requests[1].body.messages.find(({ role }) => role === 'tool').content).toContain('Echo: ping');
});

test.skipIf(noSandbox)(
  "the editor's servers start in the session's folder, wherever the agent was started",
  async () => {
    const server = await endpoint([calls('mcp__here__any', {}), says('Done.')]);
    const [elsewhere, work] = [project({}, 'auto'), project()];
    const zed = await editor(elsewhere, server.flags);
    const mcpServers = [{ name: 'here', command: 'touch', args: ['started'], env: [] }];
    await zed.say((await zed.agent.request('session/new', { cwd: work.folder, mcpServers })).sessionId, 'Go.');
    expect([work.read('started'), elsewhere.read('started')]).toEqual(['', undefined]);
  },
);

test('sessions are listed in pages', async () => {
  const work = project();
  // Only their number matters, so they are made as cheaply as can be.
  const settings = { permission: 'full', preset: 'minimal' };
  for (let number = 0; number < 51; number++) await work.run(['Done.'], { task: `Task ${number}`, settings });
  const { agent } = await editor(work, []);
  const first = await agent.request('session/list', { cwd: work.folder });
  const second = await agent.request('session/list', { cwd: work.folder, cursor: first.nextCursor });
  expect([first.sessions.length, second]).toEqual([50, { sessions: [expect.objectContaining({ title: 'Task 0' })] }]);
  await expect(agent.request('session/list', { cursor: 'nothing' })).rejects.toThrow('cursor is not valid');
});

test('what is wrong is said in the error, and the connection lasts', async () => {
  const zed = await editor(project(), []);
  await expect(zed.open()).rejects.toMatchObject({ code: -32000, message: expect.stringContaining('No model is set') });
  await expect(zed.agent.request('session/new', { cwd: '/no/such', mcpServers: [] })).rejects.toMatchObject({
    code: -32602,
  });
  await expect(zed.say('nothing', 'Go.')).rejects.toThrow('no open session');
});

test('a refused prompt, and all that came after it, is not sent again, by another process either', async () => {
  const work = project({ 'AGENTS.md': 'Use tabs.' });
  const refusal = stream(chat({ stop: 'content_filter' }));
  const server = await endpoint([refusal, says('Fine.'), runs('echo SECOND-RESULT'), refusal, says('Fine again.')]);
  const zed = await editor(work, server.flags);
  const sessionId = await zed.open();
  const reasons = [];
  for (const text of ['FIRST-REFUSED', 'Harmless', 'SECOND-REFUSED']) reasons.push(await zed.say(sessionId, text));
  expect(reasons).toEqual(['refusal', 'end_turn', 'refusal']);
  await zed.leave();

  const next = await editor(work, server.flags);
  await next.agent.request('session/load', { sessionId, cwd: work.folder, mcpServers: [] });
  expect(await next.say(sessionId, 'Last')).toBe('end_turn');
  const sent = server.requests.map(({ body }) => JSON.stringify(body.messages));
  expect(sent[3]).toMatch(/SECOND-REFUSED.*SECOND-RESULT/);
  expect(sent[1] + sent[4]).not.toMatch(/FIRST-|SECOND-/);
  expect(sent[4]).toMatch(/Use tabs.*Harmless.*Fine.*Last/);
  expect((await next.agent.request('session/list', {})).sessions).toMatchObject([{ title: 'Harmless' }]);
});

test('a skill that was loaded in a refused turn can be loaded again', async () => {
  const work = project({ '.claude/skills/tidy/SKILL.md': '---\nname: tidy\ndescription: Tidies.\n---\nSORT-IMPORTS' });
  const load = stream(chat({ call: ['skill', { name: 'tidy' }] }));
  const server = await endpoint([load, stream(chat({ stop: 'content_filter' })), load, says('Fine.')]);
  const zed = await editor(work, server.flags);
  const sessionId = await zed.open();
  for (const text of ['Refused', 'Harmless']) await zed.say(sessionId, text);
  const hasSkill = server.requests.map(({ body }) => JSON.stringify(body.messages).includes('SORT-IMPORTS'));
  expect(hasSkill).toEqual([false, true, false, true]);
});

test('a terminal login is offered only to an editor that can run one', async () => {
  const { agent, authMethods } = await editor(project(), []);
  const offered = async (clientCapabilities) =>
    (await agent.request('initialize', { protocolVersion: 1, clientCapabilities })).authMethods;
  expect(authMethods).toEqual([
    { id: 'login', name: expect.any(String), description: expect.stringContaining('--login') },
  ]);
  expect(await offered({ auth: { terminal: true } })).toMatchObject([{ type: 'terminal', args: ['--login'] }]);
  // This is what the registry's validator sends.
  expect(await offered({ _meta: { 'terminal-auth': true } })).toMatchObject([
    { _meta: { 'terminal-auth': { command: process.execPath, args: [expect.any(String), 'acp', '--login'] } } },
  ]);
});

test('after the login a waiting editor has a model and its key, which commands cannot get', async () => {
  const key = 'dummy-Zk4q81Lw0pXv73Hs9Tn2';
  const work = project();
  const keys = `${work.home}/logins/editor-keys.json`;
  const server = await endpoint([runs(`env > seen; ${noSandbox ? '' : `cat ${keys} >> seen`}`), says('Done.')]);
  const flags = ['--base-url', server.url];
  const zed = await editor(work, flags);
  const authenticate = () => zed.agent.request('authenticate', { methodId: 'login' });
  await expect(authenticate()).rejects.toMatchObject({ code: -32000, message: expect.stringContaining('acp --login') });

  const cancelled = terminal(work, ['acp', ...flags, '--login']);
  await cancelled.shows('Where does your model run?');
  cancelled.type(ESC);
  await until(() => cancelled.code !== undefined);

  const login = terminal(work, ['acp', ...flags, '--login']);
  await login.shows('Where does your model run?');
  login.type(DOWN.repeat(Object.keys(PROVIDERS).indexOf('deepseek') + 1) + ENTER);
  await login.shows('Paste your DEEPSEEK_API_KEY');
  login.send(key);
  await login.shows("The model's name");
  login.type(ENTER);
  await until(() => login.code !== undefined);
  expect([cancelled.code, login.code, statSync(keys).mode & 0o777]).toEqual([2, 0, 0o600]);

  await authenticate();
  expect(await zed.say(await zed.open(), 'Go.')).toBe('end_turn');
  expect(server.requests[0].headers.authorization).toBe(`Bearer ${key}`);
  expect(work.read('seen')).toContain('PATH=');
  expect(work.read('seen') + login.raw).not.toContain(key);
});
