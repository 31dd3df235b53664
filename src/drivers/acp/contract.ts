// What the rest of Longrein may know of runs in which another vendor's agent does the work: their settings and their driver.
import * as z from 'zod';
import type { ChildOptions } from '../../core/children.ts';
import { looksRandom } from '../../core/secrets/values.ts';
import { AGENT_DRIVER } from '../../core/state.ts';
import type { JsonObject } from '../../util/json.ts';

export const ACP_DRIVER = 'acp';

/** The model id under which a fresh session of the run's agent answers requests for a review. */
export const AGENT_AS_MODEL = 'agent';

/** This value of `agent` chooses Longrein's own loop, so that a flag or a child can override a settings file. */
const OWN_LOOP = 'longrein';

export const settings = {
  agent: z.string().trim().min(1).optional().meta({
    placeholder: 'NAME|CMD',
    description: 'another agent does the work: claude, codex, gemini, opencode, pi, or a command that speaks ACP',
  }),
  agentModel: z
    .string()
    .trim()
    .min(1)
    .optional()
    .meta({ placeholder: 'NAME', description: "that agent's model, as it names it (default: its own choice)" }),
  agentEnv: z
    .array(z.string().regex(/^\w+$/, "expected a variable's name"))
    .optional()
    .meta({ placeholder: 'NAME', description: 'a secret variable that only that agent gets', accumulates: true }),
};

/** The name or command of the agent that does the work, unless Longrein's own loop does. */
export const agentOf = ({ agent }: JsonObject): string | undefined =>
  typeof agent === 'string' && agent.toLowerCase() !== OWN_LOOP ? agent : undefined;

/** The names and values of the keys among `--agent-env`, to be masked whatever they are called. A region or a switch is no key. */
export const agentEnvSecrets = (
  { agentEnv = [] }: { agentEnv?: string[] },
  env: Record<string, string | undefined>,
): [string, string][] =>
  agentEnv.map((name): [string, string] => [name, env[name] ?? '']).filter(([, value]) => looksRandom(value));

/** The driver of a plain task. Another agent brings its own tools, so it cannot stand in for a child that is held to a list of ours. */
export const driverForTask = (given: JsonObject, terms?: ChildOptions): string =>
  agentOf(given) && !terms?.tools ? ACP_DRIVER : AGENT_DRIVER;
