// A model that is a fresh session of the run's agent, for reviews where the user has no model of their own.
// The session has an empty folder and a home of its own, so it knows nothing of the author's and cannot change the work.

import type { Halt } from '../../core/feature.ts';
import { type Model, type ModelRequest, type ModelResult, noUsage, textOf } from '../../core/model.ts';
import type { RunState } from '../../core/state.ts';
import type { Workspace } from '../../core/workspace.ts';
import { parseDuration } from '../../util/duration.ts';
import { UsageError } from '../../util/errors.ts';
import { AgentError, type AgentListener } from './connection.ts';
import { AGENT_AS_MODEL, agentOf } from './contract.ts';
import { explainFault, faultInAnswer } from './failures.ts';
import { permissionRequest, permissionResponse, sessionNotification } from './protocol.ts';
import { attach, openSession, sendPrompt } from './session.ts';
import { acpSettingsOf } from './state.ts';
import { findWaitEnd, USAGE_LIMIT, waitUntil } from './usage-limit.ts';

/** The protocol does not state a window beforehand. This leaves room for the agent's own prompt in today's smallest. */
const ASSUMED_WINDOW_TOKENS = 100_000;
const MAX_REPLY_CHARS = 100_000;

const NO_TOOLS = 'All that you need is in this message. Use no tool, and change nothing.';

/** Several reviews can begin at the same event. */
let sessionCount = 0;

type AgentSpawner = Pick<Workspace, 'spawnAgent'>;

/** `toError` makes the error that pauses the run, for a usage limit that is not waited out. */
export function agentAsModel(workspace: AgentSpawner, run: Readonly<RunState>, toError: (halt: Halt) => Error): Model {
  if (!agentOf(run.settings))
    throw new UsageError(`The model "${AGENT_AS_MODEL}" is the run's --agent, and there is none. Name a --model.`);
  async function ask(request: ModelRequest): Promise<ModelResult> {
    for (let waits = 0; ; waits++) {
      const result = await askAgent(request, workspace, run);
      if (!('cause' in result)) return result;
      const end = findWaitEnd(result, waits, run);
      if (!end) throw toError(result);
      await waitUntil(end, request.signal);
    }
  }
  return { id: AGENT_AS_MODEL, window: ASSUMED_WINDOW_TOKENS, ask };
}

/** A `Halt` is a usage limit. */
async function askAgent(
  request: ModelRequest,
  workspace: AgentSpawner,
  run: Readonly<RunState>,
): Promise<ModelResult | Halt> {
  const { signal, system, messages, purpose } = request;
  if (purpose === 'step') {
    const message = "This part of the work needs Longrein's own tools, which another agent cannot use. Name a --model.";
    return { usage: noUsage(), failure: { kind: 'wrong-request', message } };
  }
  const settings = acpSettingsOf(run);
  let text = '';
  let cost: number | undefined;
  let running = attach(
    await workspace.spawnAgent({ ref: `reviewer${run.seq}-${++sessionCount}`, isReviewer: true }),
    settings,
  );
  const listener: AgentListener = {
    signal,
    silenceMs: () => parseDuration(settings.stallTimeout),
    async onNotification(_, params) {
      const update = sessionNotification.safeParse(params).data?.update;
      if (update?.sessionUpdate === 'tool_call') text = '';
      if (update?.sessionUpdate === 'usage_update' && update.cost?.currency === 'USD') cost = update.cost.amount;
      if (update?.sessionUpdate === 'agent_message_chunk' && !running.agent.statusLines?.test(update.content.text))
        text = (text + update.content.text).slice(-MAX_REPLY_CHARS);
    },
    async onRequest(_, params) {
      const { data } = permissionRequest.safeParse(params);
      return data && permissionResponse(data, false);
    },
  };
  try {
    const texts = messages.map((each) => ('text' in each ? each.text : textOf(each.parts)));
    const prompt = [NO_TOOLS, system, ...texts].join('\n\n');
    const session = await openSession(running, settings, signal);
    running = session;
    const end = await sendPrompt(session, prompt, listener);
    const { stopReason, usage = noUsage() } = end;
    const fault = faultInAnswer(text.trim(), end);
    if (fault) throw new AgentError(fault);
    if (stopReason === 'end_turn' && text.trim()) return { usage, cost, parts: [{ type: 'text', text }] };
    const message = `The agent ended its turn without an answer (${stopReason}).`;
    return { usage, cost, failure: { kind: 'broken-reply', flaw: 'empty', message } };
  } catch (error) {
    if (!(error instanceof AgentError)) throw error;
    const halt = await explainFault(error.fault, running);
    if (halt.cause === USAGE_LIMIT) return halt;
    const kind = halt.cause === 'settings' ? 'wrong-request' : 'transient';
    return { usage: noUsage(), cost, failure: { kind, message: halt.reason } };
  } finally {
    await running.process.stop();
  }
}
