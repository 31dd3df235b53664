// Matching a permission rule that is only a name, such as `edit` or `mcp__github`, to tools.
import { toLongreinToolName } from './roles.ts';
import { matchesWildcard } from './rules.ts';

/** A `deny` or `ask` rule for one of these tools covers the listed ones too, since they do the same thing another way. */
const ALSO_MEANT = new Map([
  ['read', ['grep', 'find', 'outline', 'symbol', 'code_search']],
  ['edit', ['write']],
  ['write', ['edit']],
]);

const normalizeToolName = (name: string): string => name.toLowerCase().replaceAll('-', '_');

/** The server's part of a name such as `mcp__github__create_issue` or `mcp__github`. */
export const mcpServerOf = (pattern: string): string | undefined =>
  /^mcp__(.+?)(?:__|$)/.exec(normalizeToolName(pattern))?.[1];

export function namesTool(pattern: string, tool: string): boolean {
  const isWholeServer = normalizeToolName(pattern).replace(/__$/, '') === `mcp__${mcpServerOf(pattern)}`;
  const patterns = [
    pattern,
    toLongreinToolName(pattern),
    ...(isWholeServer ? [`mcp__${mcpServerOf(pattern)}__*`] : []),
  ];
  return patterns.some((each) => matchesWildcard(normalizeToolName(tool), normalizeToolName(each)));
}

/** Whether a `deny` or `ask` rule covers the tool. */
export const restrictsTool = (pattern: string, tool: string): boolean =>
  namesTool(pattern, tool) || ALSO_MEANT.get(toLongreinToolName(pattern).toLowerCase())?.includes(tool) === true;
