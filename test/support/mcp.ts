// A project with MCP servers, and the calls of their tools.
import { resolve } from 'node:path';
import { call } from '../../src/testing.ts';
import { project } from './project.ts';

export const program = (file, ...args) => ({ command: process.execPath, args: [resolve(file), ...args] });
export const SHOP = program('test/support/old-server.mjs');

/** Without a sandbox by default, so that a server's log lands in the workspace and has the machine's own process ids. */
export function withServers(servers, permission = 'full') {
  const work = project({ '../.config/longrein/mcp.json': JSON.stringify({ mcpServers: servers }) }, permission);
  return { ...work, log: (word) => (work.read('log') ?? '').split('\n').filter((line) => line.startsWith(word)) };
}
export const use = (name, input = {}) => call('tool_call', { name, arguments: input });
export const texts = ({ results }) => results.map(({ text }) => text);
