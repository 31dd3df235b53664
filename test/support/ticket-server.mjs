// An MCP server that reads and writes its JSON as text, so that it rounds no integer. As a program it speaks stdio.
import { createInterface } from 'node:readline';

const inputSchema = { type: 'object', properties: { id: { type: 'integer' }, label: { type: 'string' } } };

/** The tool `echo` returns its arguments as its structured result. */
export function answer(line) {
  const { id, method } = JSON.parse(line);
  if (id === undefined) return undefined;
  const results = {
    initialize: JSON.stringify({
      protocolVersion: '2025-06-18',
      capabilities: { tools: {} },
      serverInfo: { name: 'tickets', version: '1' },
      instructions: 'Amounts are in cents.',
    }),
    'tools/list': JSON.stringify({ tools: [{ name: 'echo', description: 'Repeats a refund.', inputSchema }] }),
    'tools/call': `{"content":[],"structuredContent":${/"arguments":(\{[^}]*\})/.exec(line)?.[1]}}`,
  };
  const outcome = results[method] ? `"result":${results[method]}` : '"error":{"code":-32601,"message":"No."}';
  return `{"jsonrpc":"2.0","id":${JSON.stringify(id)},${outcome}}`;
}

if (process.argv[2] === 'stdio') {
  for await (const line of createInterface({ input: process.stdin })) console.log(answer(line) ?? '');
}
