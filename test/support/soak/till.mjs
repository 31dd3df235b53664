// An MCP server whose tool has an effect, and which dies before or after it when told to. It has a child of its own.
import { spawn } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const tools = ['ring', 'price'].map((name) => ({ name, description: name, inputSchema: { type: 'object' } }));

spawn('sleep', ['3600'], { stdio: 'ignore', detached: true }).unref();
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  if (method === 'initialize')
    send({ id, result: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 'till' } } });
  else if (method === 'tools/list') send({ id, result: { tools } });
  else if (method === 'tools/call') {
    const { sum, dies } = params.arguments;
    if (dies === 'before') process.kill(process.pid, 'SIGKILL');
    if (params.name === 'ring') appendFileSync(process.env.ROLL, `${sum}\n`);
    if (dies === 'after') process.kill(process.pid, 'SIGKILL');
    send({ id, result: { content: [{ type: 'text', text: `rung ${sum}` }] } });
  } else send({ id, error: { code: -32601, message: 'Method not found' } });
}
