// Matching a permission rule that is only a name, such as `edit` or `mcp__github`, to tools.
import { ourNameOf } from './roles.ts';
import { fits } from './rules.ts';

/** A `deny` or `ask` rule for one of these tools covers the listed ones too, since they do the same thing another way. */
const ALSO_MEANT = new Map([
  ['read', ['grep', 'find', 'outline', 'symbol', 'code_search']],
  ['edit', ['write']],
  ['write', ['edit']],
]);

const evenly = (name: string): string => name.toLowerCase().replaceAll('-', '_');

/** The server's part of a name such as `mcp__github__create_issue` or `mcp__github`. */
export const serverIn = (pattern: string): string | undefined => /^mcp__(.+?)(?:__|$)/.exec(evenly(pattern))?.[1];

export function namesTool(pattern: string, tool: string): boolean {
  const isWholeServer = evenly(pattern).replace(/__$/, '') === `mcp__${serverIn(pattern)}`;
  const patterns = [pattern, ourNameOf(pattern), ...(isWholeServer ? [`mcp__${serverIn(pattern)}__*`] : [])];
  return patterns.some((each) => fits(evenly(tool), evenly(each)));
}

/** Whether a `deny` or `ask` rule covers the tool. */
export const restrictsTool = (pattern: string, tool: string): boolean =>
  namesTool(pattern, tool) || ALSO_MEANT.get(ourNameOf(pattern).toLowerCase())?.includes(tool) === true;
