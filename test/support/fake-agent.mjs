// An agent that speaks the Agent Client Protocol and follows a script: `node fake-agent.mjs [--load] SCRIPT.json`.
// The script maps patterns to lists of actions. For each prompt it follows the last one whose pattern the prompt matches.
import { execSync } from 'node:child_process';
import { readFileSync, writeSync } from 'node:fs';
import { createInterface } from 'node:readline';

const script = JSON.parse(readFileSync(process.argv.at(-1), 'utf8'));
const sessionId = 'session-1';
const waiting = new Map();
let count = 0;
let onCancel;

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const update = (sessionUpdate, fields) =>
  send({ method: 'session/update', params: { sessionId, update: { sessionUpdate, ...fields } } });
const say = (text) => update('agent_message_chunk', { content: { type: 'text', text } });
const ask = (method, params) =>
  new Promise((resolve) => {
    waiting.set(++count, resolve);
    send({ id: count, method, params });
  });

async function run(command) {
  const toolCall = { toolCallId: `call-${++count}`, title: 'Shell', kind: 'execute', rawInput: { command } };
  update('tool_call', { ...toolCall, status: 'pending' });
  // The ids mislead, since only the kinds have a meaning.
  const options = ['allow_always', 'reject_once', 'allow_once'].map((kind, index) => ({
    kind,
    name: kind,
    optionId: `allow-${index}`,
  }));
  const { outcome } = await ask('session/request_permission', { sessionId, toolCall, options });
  const isAllowed = outcome.optionId === 'allow-2';
  const text = isAllowed
    ? execSync(`exec 2>&1; ${command}\ntrue`, { encoding: 'utf8', shell: 'bash', stdio: 'pipe' })
    : '';
  const content = [{ type: 'content', content: { type: 'text', text } }];
  update('tool_call_update', { toolCallId: toolCall.toolCallId, status: isAllowed ? 'completed' : 'failed', content });
}

async function follow(actions, prompt) {
  const cancelled = new Promise((resolve) => {
    onCancel = resolve;
  });
  for (const action of actions) {
    if (typeof action === 'string') say(action.replace('$PROMPT', () => prompt));
    if (action.run) await run(action.run);
    if (action.runUnasked) execSync(`${action.runUnasked}; true`, { stdio: 'ignore' });
    if (action.cost) update('usage_update', { used: 1, size: 9, cost: { amount: action.cost, currency: 'USD' } });
    if (action.update) update(action.update.sessionUpdate, action.update);
    for (let left = action.print ? (action.times ?? 1) : 0; left > 0; left--)
      await new Promise((resolve) => process.stdout.write(action.print, resolve));
    if (action.exit) {
      writeSync(2, 'Out of memory\n');
      process.exit(action.exit);
    }
    if (action.untilCancelled) await cancelled;
    if (action.hang) return cancelled.then(() => ({ result: { stopReason: 'cancelled' } }));
    if (action.error) return { error: action.error };
    if (action.stop) return { result: { stopReason: action.stop } };
  }
  return { result: { stopReason: 'end_turn' } };
}

const methods = {
  initialize: () => ({
    result: {
      protocolVersion: 1,
      agentInfo: { name: 'fake', version: '1' },
      agentCapabilities: { loadSession: process.argv.includes('--load') },
    },
  }),
  'session/new': () => ({ result: { sessionId } }),
  'session/set_model': ({ modelId }) =>
    modelId.includes('/') ? { result: {} } : { error: { code: -32602, message: 'No such model' } },
  'session/load'() {
    say('An old message.');
    return script.$load ? follow(script.$load, '') : { result: {} };
  },
  'session/prompt'({ prompt: [{ text }] }) {
    const [, actions = []] = Object.entries(script).findLast(([pattern]) => new RegExp(pattern, 's').test(text)) ?? [];
    return follow(actions, text);
  },
};

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (!method) waiting.get(id)(result);
  else if (method === 'session/cancel') onCancel();
  else send({ id, ...(await (methods[method]?.(params) ?? { error: { code: -32601, message: 'Method not found' } })) });
});
