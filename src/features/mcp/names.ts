// Gives MCP tools names that every provider accepts: up to 64 letters, digits, _ and -.
import { createHash } from 'node:crypto';

const MAX_TOOL_NAME_CHARS = 64;
const MAX_SERVER_NAME_CHARS = 36;

const sanitize = (name: string): string => name.replace(/[^\w-]/g, '_');

/** Make a name unique with a hash. A long name loses its middle, since its end often is what distinguishes it. */
function withHash(name: string, maxChars: number): string {
  const hash = createHash('sha1').update(name).digest('hex').slice(0, 6);
  const half = Math.floor((maxChars - hash.length - 2) / 2);
  return name.length <= 2 * half
    ? `${sanitize(name)}_${hash}`
    : `${sanitize(name).slice(0, half)}_${hash}_${sanitize(name).slice(-half)}`;
}

/**
 * Make the names valid and unique. A valid name that fits never changes, even if another is sanitized to the same text.
 */
function fitNames(names: readonly string[], maxChars: number): string[] {
  const uses = new Map<string, number>();
  for (const name of names) uses.set(sanitize(name), (uses.get(sanitize(name)) ?? 0) + 1);
  const clashes = (name: string): boolean => sanitize(name) !== name && uses.get(sanitize(name)) !== 1;
  return names.map((name) => (clashes(name) || name.length > maxChars ? withHash(name, maxChars) : sanitize(name)));
}

export const serverPrefixes = (servers: readonly string[]): string[] =>
  fitNames(servers, MAX_SERVER_NAME_CHARS).map((name) => `mcp__${name}__`);

export const prefixedToolNames = (prefix: string, names: readonly string[]): string[] =>
  fitNames(names, MAX_TOOL_NAME_CHARS - prefix.length).map((name) => prefix + name);
