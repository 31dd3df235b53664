// Corrects typos in rules that name an MCP tool. A server's tools are not known when the rules are loaded, so such a
// typo cannot be reported then.

import { distance } from 'fastest-levenshtein';
import type { Host } from '../../core/host.ts';
import type { PermissionRule } from '../../core/rules.ts';
import { servicesOf } from '../../core/services.ts';
import { mcpServerOf, namesTool } from '../../core/tool-rules.ts';

const MAX_TYPO_DISTANCE = 2;

/**
 * A rule that names none of the server's tools, and is a small typo away from `tool`, is treated as a rule for `tool`.
 */
export async function correctMcpTypos(rules: PermissionRule[], tool: string, host: Host): Promise<PermissionRule[]> {
  const isNear = ({ kind, pattern }: PermissionRule): boolean =>
    kind === 'tool' &&
    mcpServerOf(tool) !== undefined &&
    mcpServerOf(pattern) === mcpServerOf(tool) &&
    !pattern.includes('*') &&
    !namesTool(pattern, tool) &&
    distance(pattern.toLowerCase(), tool.toLowerCase()) <= MAX_TYPO_DISTANCE;
  if (!rules.some(isNear)) return rules;
  const { tools } = await servicesOf(host).catalog.discover();
  const namesNone = ({ pattern }: PermissionRule): boolean => !tools.some(({ name }) => namesTool(pattern, name));
  return rules.map((rule) => (isNear(rule) && namesNone(rule) ? { ...rule, pattern: tool } : rule));
}
