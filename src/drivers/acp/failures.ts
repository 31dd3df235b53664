// Says what an agent's failure means for the run, in words that name the way out.

import { type Halt, pause, stop } from '../../core/feature.ts';
import { describeEnd } from '../../core/workspace.ts';
import { formatDuration } from '../../util/duration.ts';
import { isObject } from '../../util/json.ts';
import { formatList, oneLine } from '../../util/text.ts';
import type { AgentFault } from './connection.ts';
import { findResetTime } from './reset-time.ts';
import type { RunningAgent, TurnEnd } from './session.ts';
import { USAGE_LIMIT } from './usage-limit.ts';

const AUTH_REQUIRED = -32000;
const TOO_MANY_REQUESTS = 429;
const LIMIT_CODES = [-32003, TOO_MANY_REQUESTS];
const LIMIT_WORDS =
  /usage.?limit|rate.?limit|(?:hit|reached) your [\w -]{0,30}limit|limit reached\W+resets|quota|too many requests|resource.?exhausted|\b429\b/i;
const LOGIN_WORDS =
  /authenticat|unauthori[sz]ed|\b401\b|not (?:logged|signed) in|\/login|api.?key (?:is )?(?:missing|not|invalid)|(?:invalid|incorrect|no|missing) (?:x-)?api.?key/i;
/** How an error begins that an agent sends as its answer. An answer that merely speaks of limits or logins does not match. */
const ERROR_AS_ANSWER =
  /^(?:You['’]ve (?:hit|reached) your [\w -]{0,30}limit|(?:Claude (?:AI )?)?usage limit reached|[\w -]{1,20} limit reached\W+resets|\[?API Error: |unexpected status \d{3}|exceeded retry limit|stream disconnected before|(?:Invalid API key|Not logged in|Credit balance is too low)(?! ?\w))/i;
/** Any other error is told from a report on an error by being a single line. */
const ERROR_LINE = /^(?:(?:Internal|Provider|Server) )?error: .*$/i;
const MAX_ERROR_CHARS = 1000;

const KEPT = 'Its work so far is kept';

/** The error that an agent has sent as its answer, or after it, in a turn that it has ended as if all were well. */
export function faultInAnswer(answer: string, { hasFailed, lastChunk, isAtLimit }: TurnEnd): AgentFault | undefined {
  // An account that pays for extra use goes on working at its limit, so a proper answer outweighs the announcement.
  if (isAtLimit && (!answer || (answer.length <= MAX_ERROR_CHARS && findResetTime(answer, Date.now()))))
    return { kind: 'error', code: TOO_MANY_REQUESTS, message: answer || 'it has ended its turn without an answer' };
  const isError = (text: string): boolean => text.length <= MAX_ERROR_CHARS && ERROR_AS_ANSWER.test(text);
  if (hasFailed || isError(answer) || (answer.length <= MAX_ERROR_CHARS && ERROR_LINE.test(answer)))
    return { kind: 'error', code: 0, message: answer };
  return answer.endsWith(lastChunk) && isError(lastChunk) ? { kind: 'error', code: 0, message: lastChunk } : undefined;
}

/** The end of a text. It begins with a whole word, since the rest of a secret that was cut would not be masked. */
const lastWordsOf = (text: string, limit: number): string =>
  text.length > limit ? text.slice(-limit).replace(/^\S*/, '') : text;

/** The hosts that the sandbox has refused since the last call, without those that the agent calls for its maker's sake. */
export const takeRefusedHosts = ({ agent, process }: RunningAgent): string[] =>
  process.takeRefused().filter((host) => !agent.telemetryHosts?.includes(host));

export const agentFailed = (reason: string): Halt => stop('agent-failed', reason);

/** Ends the agent's process. */
export async function explainFault(fault: AgentFault, running: RunningAgent): Promise<Halt> {
  const { agent, process, connection } = running;
  const refused = takeRefusedHosts(running);
  const hosts = refused.length ? ` The sandbox kept it from ${formatList(refused, 4)}; --allow-host opens a host.` : '';
  const lastOutput = oneLine(`${connection.lastStrayLine()} ${lastWordsOf(process.stderrTail().trim(), 400)}`, 600);
  const output = lastOutput && ` Its last output: ${lastOutput.replace(/\.?$/, '.')}`;
  await process.stop();
  switch (fault.kind) {
    case 'error':
      return explainError(fault, running, hosts);
    case 'silent':
      return agentFailed(
        `${agent.name} was silent for ${formatDuration(fault.ms)}, and was ended.${output}${hosts} ${KEPT}. See that "${agent.command}" speaks the Agent Client Protocol, or allow more with --stall-timeout (for a call, --timeout), and resume.`,
      );
    case 'unreadable':
      return agentFailed(
        `${agent.name} sent ${fault.why}, and was ended.${output} ${KEPT}. See that "${agent.command}" speaks the Agent Client Protocol on its stdout, and resume.`,
      );
    case 'ended': {
      const end = await process.ended;
      if (end.how === 'exited' && [126, 127].includes(end.code))
        return stop(
          'settings',
          `${agent.name} could not be started.${output} Install it, or correct --agent. A program in a folder that the sandbox hides needs --mount.`,
        );
      return agentFailed(
        `${agent.name} ended before it had finished (${describeEnd(end)}).${output}${hosts} ${KEPT}: resume to go on.`,
      );
    }
  }
}

function explainError(
  { code, message, data }: AgentFault & { kind: 'error' },
  { agent, resetsAt: announced }: RunningAgent,
  hosts: string,
): Halt {
  const details = isObject(data) ? (data.details ?? data.message) : data;
  const hasDetails = typeof details === 'string' && !message.includes(details);
  const said = oneLine(hasDetails ? `${message}: ${details}` : message, 400).replace(/\.?$/, '.');
  const all = oneLine(`${message} ${JSON.stringify(data ?? '')}`, 4000);
  if (LIMIT_CODES.includes(code) || LIMIT_WORDS.test(all)) {
    const resetsAt =
      findResetTime(JSON.stringify(data ?? '').slice(0, 4000), Date.now()) ??
      announced ??
      findResetTime(all, Date.now());
    const when = resetsAt ? `after ${new Date(resetsAt).toISOString()}` : 'when it is lifted';
    return {
      ...pause(USAGE_LIMIT, `${agent.name} has reached a usage limit: ${said} ${KEPT}: resume ${when}.`),
      resetsAt,
    };
  }
  // Agents also use this code for errors of their own, so it needs the words too, unless there are none.
  if (LOGIN_WORDS.test(all) || (code === AUTH_REQUIRED && /^$|auth|log.?in|sign.?in|key|credential/i.test(message))) {
    const advice = agent.signIn ?? 'Name its key with --agent-env, or the folder of its login with --mount';
    return stop('settings', `${agent.name} is not signed in: ${said}${hosts} ${advice}, and resume.`);
  }
  return agentFailed(`${agent.name} failed: ${said}${hosts} ${KEPT}: resume to go on.`);
}
