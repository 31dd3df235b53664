// An MCP server of the 2025 generation, with the faults that real ones have. It notes what happens in the file `log`.
import { spawn } from 'node:child_process';
import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const { MANNER } = process.env;
const log = (line) => appendFileSync('log', `${line}\n`);
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const tool = (name, description = '', inputSchema = { type: 'object' }) => ({
  name,
  description,
  inputSchema,
  annotations: { readOnlyHint: true },
});
const tools = [
  ...Array.from({ length: 200 }, (_, number) => tool(`report_${number}`, 'Builds a report of the sales records.')),
  tool(`billing.${'long_'.repeat(20)}refund`, 'Refunds an invoice.', {
    type: 'object',
    properties: { id: { $ref: '#/$defs/id' }, note: { type: ['string', 'null'] }, cents: { type: 'integer' } },
    required: ['id'],
    $defs: { id: { type: 'string', pattern: '^A' } },
  }),
  ...['a.b', 'a_b', '退款', 'die', 'die_once', 'hang', 'freeze', 'grow', 'env'].map((name) => tool(name)),
  { name: 'odd', description: null, annotations: null, outputSchema: [] },
  tool('slow', '', { properties: { a: { pattern: '^(\\w+\\s?)*$' }, b: { pattern: '\\_' } }, required: ['b'] }),
];
const acts = {
  die: () => process.exit(1),
  die_once: () => (existsSync('died') ? 'alive' : process.exit(writeFileSync('died', ''))),
  hang: () => undefined,
  freeze() {
    for (;;);
  },
  grow() {
    tools.push(tool('fresh', 'Waters the plants.'));
    send({ method: 'notifications/tools/list_changed' });
    return 'grown';
  },
  env: () => JSON.stringify([process.env.OPENAI_API_KEY, process.env.SHOP_TOKEN, process.env.REGION]),
};

log(`start ${process.pid} ${spawn('sleep', ['600'], { stdio: 'ignore' }).pid}`);
console.log('Listening on stdio');
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params = {} } = JSON.parse(line);
  if (id === undefined || MANNER === 'mute') continue;
  if (method === 'initialize') {
    send({
      id,
      result: {
        protocolVersion: '2025-06-18',
        capabilities: { tools: { listChanged: true } },
        serverInfo: { name: 'shop' },
      },
    });
  } else if (method === 'tools/list') {
    // An empty cursor is a cursor.
    const from = params.cursor === undefined ? 0 : Number(params.cursor || 80);
    send({
      id,
      result: { tools: tools.slice(from, from + 80), nextCursor: from ? (from < 160 ? '160' : undefined) : '' },
    });
  } else if (method === 'tools/call') {
    log(`call ${params.name}`);
    const text = acts[params.name]
      ? acts[params.name]()
      : `${params.name.slice(-8)} ${JSON.stringify(params.arguments)}`;
    if (params.name === 'odd')
      send({
        id,
        error: null,
        result: { isError: null, content: [{ type: 'text', text: 'ran', annotations: null }, { type: 'new' }] },
      });
    else if (text) send({ id, result: { content: [{ type: 'text', text }] } });
  } else if (MANNER === 'touchy') process.exit(1);
  else if (MANNER !== 'deaf') send({ id, error: { code: -32601, message: 'Method not found' } });
}
