// Checks, before a run exists, that its `--agent` can be used, and finds the agents that are installed.
import { AGENT_AS_MODEL, agentOf } from '../../drivers/acp/contract.ts';
import { KNOWN_AGENTS, mustAskFirst, resolveAgent } from '../../drivers/acp/known-agents.ts';
import type { Env } from '../../models/providers.ts';
import type { RunSettings } from '../../settings/settings.ts';
import { UsageError } from '../../util/errors.ts';
import { didYouMean } from '../../util/fields.ts';
import { findProgram } from '../../util/paths.ts';

export const findInstalledAgents = (env: Env): { name: string; path: string }[] =>
  KNOWN_AGENTS.flatMap(({ name, program }) => {
    const path = findProgram(program, env);
    return path ? [{ name, path }] : [];
  });

export function requireUsableAgent(settings: RunSettings, env: Env): void {
  const given = agentOf(settings);
  if (!given) return;
  const { name, program, install, neverAsks } = resolveAgent(given);
  if (neverAsks && mustAskFirst(settings))
    throw new UsageError(
      `${name} runs commands without asking, so it cannot be held to --permission ask, to --ask, or to a --deny of commands or tools. Leave those out, or choose another agent.`,
    );
  if (settings.sandbox === 'docker') return; // The image has the programs.
  if (program && !findProgram(program, env))
    throw new UsageError(`--agent ${name} needs ${program}, which is not on the PATH. Install it: ${install}`);
  if (!program && /^[\w-]+$/.test(given) && !findProgram(given, env)) {
    const names = KNOWN_AGENTS.map((each) => each.name);
    throw new UsageError(
      `--agent ${given}: there is no such agent, and no such program on the PATH. ${didYouMean(given, names)}`,
    );
  }
}

/** Says what Longrein's own model does in a run with an agent, since a user may take `--model` for the agent's. */
export function agentNotices(settings: RunSettings): string[] {
  const reviewer = settings.reviewModel ?? settings.model;
  if (!agentOf(settings) || reviewer === AGENT_AS_MODEL) return [];
  return [`${reviewer} does only the reviews. --agent-model chooses the agent's model.`];
}
