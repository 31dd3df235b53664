// An MCP server that speaks only the 2026 generation. As a program it serves stdio.
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';

export function newServer() {
  const server = new McpServer({ name: 'new', version: '1' });
  const say = (text) => ({ content: [{ type: 'text', text }] });
  server.registerTool('double', { inputSchema: z.object({ n: z.number() }) }, ({ n }) => say(`${2 * n}`));
  server.registerTool('grow', {}, () => {
    server.registerTool('fresh', { description: 'Waters the plants.' }, () => say('wet'));
    return say('grown');
  });
  return server;
}

if (process.argv[1] === import.meta.filename) serveStdio(newServer, { legacy: 'reject' });
