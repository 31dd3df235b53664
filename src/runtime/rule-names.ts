// Refuses a rule to deny or ask that names no tool of the run, since it would guard nothing.
import { distance } from 'fastest-levenshtein';
import type { Feature } from '../core/feature.ts';
import { fits, rulesOf } from '../core/rules.ts';
import { namesTool, serverIn } from '../core/tool-rules.ts';
import type { Extensions } from '../extensions/installed.ts';
import { prefixesOf } from '../features/mcp/names.ts';
import type { RunSettings } from '../settings/settings.ts';
import { UsageError } from '../util/errors.ts';
import { didYouMean } from '../util/fields.ts';
import { toolsOf } from './features.ts';

const MAX_SLIP = 2;

/**
 * Returns notices. A user's own settings may name an MCP server that only other projects have, so that is no error
 * unless it looks like a slip. What is in `recorded` is not checked again.
 */
export function checkRuleNames(
  settings: RunSettings,
  features: Feature[],
  { servers, tools: kept }: Extensions,
  recorded: RunSettings = {} as RunSettings,
): string[] {
  // Rules see the call that a relay stands for, and never the relay.
  const tools = [...toolsOf(features).filter((tool) => 'run' in tool), ...kept].map(({ name }) => name);
  const serverNames = prefixesOf(servers.map(({ name }) => name)).map((prefix) => serverIn(prefix) ?? '');

  return (['deny', 'ask'] as const).flatMap((list) =>
    rulesOf(settings[list]?.filter((text) => !recorded[list]?.includes(text))).flatMap(({ kind, pattern, text }) => {
      if (kind !== 'tool' || tools.some((tool) => namesTool(pattern, tool))) return [];
      const server = serverIn(pattern);
      const problem = `The rule "${text}" in ${list} matches no tool.`;
      // The tools of a server are not known until it has started.
      if (server ? serverNames.some((name) => fits(name, server)) : servers.length && /^(?:mcp_?)?\*/i.test(pattern))
        return [];
      const written = server ?? pattern.toLowerCase().replace(/^mcp_|_+.*|\*/g, '');
      const meant = serverNames.find((name) => distance(name, written) <= MAX_SLIP);
      if (meant) throw new UsageError(`${problem} The tools of the server ${meant} are named mcp__${meant}__NAME.`);
      if (server) return `${problem} This run has no MCP server "${server}".`;
      throw new UsageError(
        `${problem} ${didYouMean(pattern, tools)} For a command write bash(${pattern}), and for a file read(${pattern}) or write(${pattern}).`,
      );
    }),
  );
}
