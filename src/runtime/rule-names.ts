// Finds the `deny` and `ask` rules that name no tool of the run, and so would guard nothing.
import { distance } from 'fastest-levenshtein';
import type { Feature } from '../core/feature.ts';
import { matchesWildcard, parseRules } from '../core/rules.ts';
import { mcpServerOf, namesTool } from '../core/tool-rules.ts';
import type { Extensions } from '../extensions/installed.ts';
import { serverPrefixes } from '../features/mcp/names.ts';
import type { RunSettings } from '../settings/settings.ts';
import { UsageError } from '../util/errors.ts';
import { didYouMean } from '../util/fields.ts';
import { toolsOf } from './features.ts';

const MAX_TYPO_DISTANCE = 2;

/**
 * Throws for such a rule, or returns a notice for it. The user's settings may name an MCP server that only other projects
 * have, so an unknown server is an error only if it looks like a typo. The rules in `exempt` are not checked.
 */
export function checkRuleNames(
  settings: RunSettings,
  features: Feature[],
  { servers, tools: scriptTools }: Extensions,
  exempt: Pick<RunSettings, 'deny' | 'ask'>,
): string[] {
  // A tool without `run` only relays calls to other tools. Rules see the relayed call, never the relay.
  const tools = [...toolsOf(features).filter((tool) => 'run' in tool), ...scriptTools].map(({ name }) => name);
  const serverNames = serverPrefixes(servers.map(({ name }) => name)).map((prefix) => mcpServerOf(prefix) ?? '');

  /** A server's tools are not known until it has started, so only the server's name can be checked. */
  function mayMatchServerTool(pattern: string): boolean {
    const server = mcpServerOf(pattern);
    if (server) return serverNames.some((name) => matchesWildcard(name, server));
    return servers.length > 0 && /^(?:mcp_?)?\*/i.test(pattern);
  }

  const notices: string[] = [];
  for (const list of ['deny', 'ask'] as const) {
    const newRules = parseRules(settings[list]?.filter((text) => !exempt[list]?.includes(text)));
    for (const { kind, pattern, text } of newRules) {
      if (kind !== 'tool' || tools.some((tool) => namesTool(pattern, tool)) || mayMatchServerTool(pattern)) continue;
      const problem = `The rule "${text}" in ${list} matches no tool.`;
      const server = mcpServerOf(pattern);
      const written = server ?? pattern.toLowerCase().replace(/^mcp_|_+.*|\*/g, '');
      const meant = serverNames.find((name) => distance(name, written) <= MAX_TYPO_DISTANCE);
      if (meant) throw new UsageError(`${problem} The tools of the server ${meant} are named mcp__${meant}__NAME.`);
      if (!server)
        throw new UsageError(
          `${problem} ${didYouMean(pattern, tools)} For a command write bash(${pattern}), and for a file read(${pattern}) or write(${pattern}).`,
        );
      notices.push(`${problem} This run has no MCP server "${server}".`);
    }
  }
  return notices;
}
