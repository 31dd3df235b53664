// Gives an agent turns until it has an answer: starts it, briefs it, and decides what the end of each turn means.

import { DEFAULT_MAX_COST, DEFAULT_TASK_COST } from '../../core/budget.ts';
import type { Conclusion, Steps } from '../../core/driver.ts';
import { message, type NewEvent, notice } from '../../core/events.ts';
import { type Halt, stop } from '../../core/feature.ts';
import type { Host } from '../../core/host.ts';
import { parseRules } from '../../core/rules.ts';
import { servicesOf } from '../../core/services.ts';
import { hostsRefused } from '../../features/permissions/contract.ts';
import { watchForCreatedFiles } from '../../features/permissions/created-files.ts';
import { movedForModel, movedForUser } from '../../features/permissions/prompts.ts';
import { undoState } from '../../features/undo/contract.ts';
import { formatDuration } from '../../util/duration.ts';
import { oneLine } from '../../util/text.ts';
import { AgentError } from './connection.ts';
import { ACP_DRIVER } from './contract.ts';
import { agentFailed, explainFault, takeRefusedHosts } from './failures.ts';
import { resolveAgent } from './known-agents.ts';
import * as prompts from './prompts.ts';
import { attach, openSession } from './session.ts';
import { type AcpContext, acpSettingsOf, sessionOpened } from './state.ts';
import { type AgentTurn, type LiveSession, takeTurn } from './turn.ts';
import { findWaitEnd, waitUntil } from './usage-limit.ts';

/** How many turns in a row may end with neither an answer nor a call that succeeded. */
const MAX_FRUITLESS_TURNS = 2;

/** After a turn, the agent has this long to save its session before it is frozen. */
const SETTLE_MS = 200;

/** The agents that wait, frozen, while their answer is judged. A host lasts as long as the run's processes do. */
const waitingAgents = new WeakMap<Host, { session: LiveSession; wake(): void }>();

export async function work(context: AcpContext, steps: Steps): Promise<Conclusion> {
  const { host } = context;
  let fruitlessTurns = 0;
  let limitWaits = 0;
  for (;;) {
    await steps.begin();
    const turn = await runTurn(context, steps);
    if ('kind' in turn) {
      if (!(await waitOutLimit(turn, limitWaits++, context))) return turn;
      continue;
    }
    limitWaits = 0;
    if (turn.isSteered && turn.stopReason === 'cancelled') continue;
    const conclusion = concludeFrom(turn, fruitlessTurns > 0, context);
    if (conclusion) return conclusion;
    fruitlessTurns = turn.hasSuccessfulCalls ? 1 : fruitlessTurns + 1;
    if (fruitlessTurns >= MAX_FRUITLESS_TURNS + Number(turn.denials.length > 0))
      return agentFailed(
        `The agent keeps ending its turn without an answer (${turn.stopReason}), as some do when their provider fails. Try it by itself to see why, and check its login and its limits. Its work so far is kept: resume to go on.`,
      );
    await host.record(message(ACP_DRIVER, turn.denials.length ? prompts.afterDenials(turn.denials) : prompts.GO_ON));
  }
}

/** Returns nothing if the agent has to go on. The stop reason `end_turn` alone is no sign of success. */
function concludeFrom(turn: AgentTurn, wasUrged: boolean, { run, own }: AcpContext): Conclusion | undefined {
  const { stopReason, answer, denials } = turn;
  const { agent = '', verify, knownFailures } = acpSettingsOf(run);
  if (stopReason === 'refusal')
    return stop(
      'refused',
      `The agent refused the task. ${oneLine(answer, 300)} Resume with a message that puts it another way.`,
    );
  if (stopReason !== 'end_turn') return undefined;
  const blockedBy = prompts.findBlockedReason(answer);
  if (blockedBy !== undefined) return stop('blocked', `The agent is blocked: ${oneLine(blockedBy, 2000)}`);
  // A turn without an answer needs another sign of work: a failing check that can now pass, or files that earlier turns changed.
  const hasChanges = Object.keys(undoState(run).changes).length > 0;
  const hasWorkToJudge = verify ? hasChanges || (own.isCheckFailing && !knownFailures) : hasChanges && wasUrged;
  const maySayNothing = !resolveAgent(agent).hidesErrors && !denials.length && hasWorkToJudge;
  return answer || maySayNothing ? { kind: 'done', answer, reason: 'The agent finished.' } : undefined;
}

async function runTurn(context: AcpContext, steps: Steps, mayLoad = true): Promise<AgentTurn | Halt> {
  const { run, own, host } = context;
  const { workspace } = host;
  const { agent = '', deny = [] } = acpSettingsOf(run);
  // The sandbox makes the agent's settings in the project read-only, but it can do so only for those that exist.
  const projectSettings = (workspace.sandbox && resolveAgent(agent).projectSettings) || [];
  const denied = parseRules([...deny, ...projectSettings.map((path) => `write(./${path})`)]).filter(
    ({ kind, sparesCommands }) => kind === 'write' && !sparesCommands,
  );
  const moveCreatedFiles = watchForCreatedFiles(workspace, denied, `step-${run.steps}`);
  const waiting = waitingAgents.get(host);
  waitingAgents.delete(host);
  waiting?.wake();
  const session = waiting?.session ?? (await startSession(context, mayLoad));
  if ('kind' in session) return session;
  const { process } = session;
  await servicesOf(host).storage.secrets.refresh(workspace.root, process.loginFiles);
  try {
    const turn = await takeTurn(
      session,
      own.isBriefed ? prompts.followUp(own.unsent) : prompts.briefing(run),
      context,
      steps,
    );
    await host.wait(SETTLE_MS);
    // What the agent has left running must not touch the files during the check. Without a sandbox it would also hold its ports.
    if (!workspace.sandbox && session.canBeLoaded) await process.stop();
    else waitingAgents.set(host, { session, wake: process.suspend() });
    await steps.report(...noticesAfterTurn(session, context));
    return turn;
  } catch (error) {
    if (!(error instanceof AgentError)) {
      await process.stop();
      throw error;
    }
    const halt = await explainFault(error.fault, session);
    // A stored session may be broken although it loads. One without calls holds little, so a new one takes its place.
    const mayBeBroken = !waiting && session.isLoaded && !own.hasMadeCalls && error.fault.kind !== 'silent';
    if (!mayBeBroken || halt.cause !== 'agent-failed') return halt;
    await host.record(notice('The agent failed in the session that it loaded, so it is briefed anew.'));
    return await runTurn(context, steps, false);
  } finally {
    const moved = moveCreatedFiles();
    if (moved.length) await steps.report(notice(movedForUser(moved)), message('permissions', movedForModel(moved)));
  }
}

function noticesAfterTurn(session: LiveSession, { run }: AcpContext): NewEvent[] {
  const refused = takeRefusedHosts(session).filter((host) => !session.namedHosts.has(host));
  for (const host of refused) session.namedHosts.add(host);
  const isCostUnknown = run.steps === 1 && run.cost === undefined;
  return [
    ...(refused.length ? [hostsRefused(refused)] : []),
    ...(isCostUnknown ? [notice('The agent has reported no cost, so only steps and time limit what it spends.')] : []),
  ];
}

/** Starts the agent, with its last session if it can load that. */
async function startSession(context: AcpContext, mayLoad: boolean): Promise<LiveSession | Halt> {
  const { run, own, host } = context;
  const settings = acpSettingsOf(run);
  const { agent = '' } = settings;
  const storedId = mayLoad && own.session?.agent === agent ? own.session.id : undefined;
  const running = attach(await host.workspace.spawnAgent({ ref: `agent${run.seq}` }), settings);
  try {
    const session = await openSession(running, settings, host.signal, { storedId, maxCost: await costLeft(context) });
    const { id, title, isLoaded } = session;
    await host.record(sessionOpened({ id, agent, title, isLoaded }));
    return {
      ...session,
      cost: running.agent.restartsCost && host.workspace.sandbox ? 0 : own.sessionCost,
      namedHosts: new Set(),
    };
  } catch (error) {
    if (!(error instanceof AgentError)) throw error;
    const halt = await explainFault(error.fault, running);
    if (!storedId || halt.cause !== 'agent-failed') return halt;
    await host.record(notice('The agent could not load its session, so it is briefed anew.'));
    return startSession(context, false);
  }
}

/** What the run may still spend at most, in US dollars. */
async function costLeft({ run, host }: AcpContext): Promise<number> {
  const { budget } = servicesOf(host);
  const { maxCost, taskCost = DEFAULT_TASK_COST } = acpSettingsOf(run);
  const scope = await budget.budgetScope();
  const inTask = scope?.isTask ? taskCost - scope.spent : undefined;
  const inTree = maxCost ? maxCost - (await budget.cost()) : (inTask ?? DEFAULT_MAX_COST);
  return Math.min(inTree, inTask ?? Infinity, (run.terms?.apart?.maxCost ?? Infinity) - (run.cost ?? 0));
}

/** Returns whether it has waited. */
async function waitOutLimit(halt: Halt, earlierWaits: number, { run, host }: AcpContext): Promise<boolean> {
  const end = findWaitEnd(halt, earlierWaits, run);
  if (!end) return false;
  await host.record(
    notice(`The agent has reached a usage limit. Waiting ${formatDuration(end - Date.now())} for its reset.`),
  );
  await waitUntil(end, AbortSignal.any([host.signal, servicesOf(host).budget.halting]));
  await host.record(message(ACP_DRIVER, prompts.AFTER_LIMIT));
  return true;
}
