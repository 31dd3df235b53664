// One turn of an agent: sends the prompt, records what the agent does, answers its requests, and holds it to the run's limits.

import { createHash } from 'node:crypto';
import type { Steps } from '../../core/driver.ts';
import { servicesOf } from '../../core/services.ts';
import { isMessageWaiting } from '../../features/steering/contract.ts';
import { parseDuration } from '../../util/duration.ts';
import type { Json } from '../../util/json.ts';
import { readAgentCall } from './calls.ts';
import { AgentError, type AgentListener } from './connection.ts';
import { faultInAnswer } from './failures.ts';
import {
  type AgentPermissionRequest,
  type AgentUpdate,
  permissionRequest,
  permissionResponse,
  sessionNotification,
} from './protocol.ts';
import { type AgentSession, sendPrompt } from './session.ts';
import { type AcpContext, acpSettingsOf, costReported, turnEnded } from './state.ts';
import { createTurnTranscript } from './transcript.ts';

/** A build or a test suite can be silent for much longer than a model. */
const DEFAULT_CALL_SILENCE = '30m';

/** A cost is often the last thing in a turn, so a short wait before the limit applies keeps the answer that has been paid for. */
const COST_GRACE_MS = 300;

export interface AgentTurn {
  stopReason: string;
  /** The agent's last message, if it made no call after it. */
  answer: string;
  hasSuccessfulCalls: boolean;
  /** Why calls were denied. The protocol has no way to tell the agent that within the turn. */
  denials: string[];
  /** The turn was cancelled so that the agent can read a message of the user's. */
  isSteered: boolean;
}

/** A session, with what it has reported since its process started. */
export interface LiveSession extends AgentSession {
  /** The cost of the session as it was last reported. */
  cost: number;
  /** The refused hosts that the user has been told of. */
  namedHosts: Set<string>;
}

export async function takeTurn(
  session: LiveSession,
  prompt: string,
  context: AcpContext,
  steps: Steps,
): Promise<AgentTurn> {
  const { run, own, host } = context;
  const { stallTimeout, timeout = DEFAULT_CALL_SILENCE } = acpSettingsOf(run);
  const transcript = createTurnTranscript(context, steps);
  const denials: string[] = [];
  let isSteered = false;
  let uncheckedCostAt: number | undefined;

  async function onUpdate(update: AgentUpdate): Promise<void> {
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        if (session.agent.statusLines?.test(update.content.text)) return;
        return transcript.addText('text', update.content.text, update.messageId);
      case 'agent_thought_chunk':
        return transcript.addText('reasoning', update.content.text, update.messageId);
      case 'tool_call':
      case 'tool_call_update':
        await transcript.updateCall(update);
        return;
      case 'usage_update':
        if (update.cost?.currency.toUpperCase() === 'USD') await chargeUpTo(update.cost.amount);
    }
  }

  async function chargeUpTo(total: number): Promise<void> {
    // A total that has fallen has been counted from nothing again.
    const cost = total >= session.cost ? total - session.cost : total;
    if (!cost) return;
    session.cost = total;
    uncheckedCostAt ??= performance.now();
    await steps.report({ type: 'step.reported', parts: [], cost }, costReported(total));
  }

  async function onPermissionRequest(request: AgentPermissionRequest): Promise<Json> {
    if (isSteered) return { outcome: { outcome: 'cancelled' } };
    const call = await transcript.updateCall(request.toolCall, true);
    await steps.checkCost();
    for (const each of readAgentCall(call)) {
      // The agent gives a call a new id when it repeats it after a resume, so an approval is found again by what the call does.
      const digest = createHash('sha1').update(JSON.stringify([each.tool.name, each.input]));
      const denial = await steps.judgeCall({
        ...each,
        ref: `a${own.answerCount}-${digest.digest('hex').slice(0, 12)}`,
      });
      if (denial === undefined) continue;
      denials.push(denial);
      await transcript.finishCall(call.toolCallId, { status: 'denied', text: denial });
      return permissionResponse(request, false);
    }
    await steps.report();
    return permissionResponse(request, true);
  }

  const listener: AgentListener = {
    signal: host.signal,
    silenceMs: () => Math.max(parseDuration(stallTimeout), transcript.hasOpenCalls() ? parseDuration(timeout) : 0),
    async onNotification(method, params) {
      const { data } = sessionNotification.safeParse(params);
      if (method === 'session/update' && data?.sessionId === session.id) await onUpdate(data.update);
    },
    async onRequest(method, params) {
      const { data } = permissionRequest.safeParse(params);
      return method === 'session/request_permission' && data ? onPermissionRequest(data) : undefined;
    },
    async onTick() {
      if (uncheckedCostAt && performance.now() - uncheckedCostAt < COST_GRACE_MS) return;
      uncheckedCostAt = undefined;
      await steps.checkCost();
      // Neither a pause of another run nor a message is a reason to cut a command short.
      if (transcript.hasOpenCalls()) return;
      servicesOf(host).budget.halting.throwIfAborted();
      if (isSteered || !(await isMessageWaiting(host, run))) return;
      isSteered = true;
      session.connection.notify('session/cancel', { sessionId: session.id });
    },
  };

  try {
    const end = await sendPrompt(session, prompt, listener).finally(transcript.flush);
    const { stopReason, usage } = end;
    await transcript.interruptCalls();
    if (usage) await steps.report({ type: 'step.reported', parts: [], usage });
    const { lastWords, hasSuccessfulCalls } = transcript;
    const fault = faultInAnswer(lastWords(), end);
    if (fault) throw new AgentError(fault);
    await steps.report(turnEnded({ stopReason }));
    return { stopReason, answer: lastWords(), hasSuccessfulCalls: hasSuccessfulCalls(), denials, isSteered };
  } catch (error) {
    if (!(error instanceof AgentError)) throw error;
    await transcript.interruptCalls();
    // An agent that was told the limit on cost ends its turn with an error when it gets there.
    await steps.checkCost();
    servicesOf(host).budget.halting.throwIfAborted();
    // Some agents answer a cancellation with an error. One that has another cause comes again in the next turn.
    if (isSteered && error.fault.kind === 'error')
      return { stopReason: 'cancelled', answer: '', hasSuccessfulCalls: false, denials, isSteered };
    throw error;
  }
}
