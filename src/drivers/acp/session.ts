// Opens a session with an agent that has just been started: the handshake, a new or a stored session, its mode and its model.
import type { Usage } from '../../core/model.ts';
import type { AgentProcess } from '../../core/workspace.ts';
import { parseDuration } from '../../util/duration.ts';
import { UsageError } from '../../util/errors.ts';
import { isObject, type Json, type JsonObject } from '../../util/json.ts';
import { oneLine } from '../../util/text.ts';
import { type AgentConnection, AgentError, type AgentListener, connect } from './connection.ts';
import { type ResolvedAgent, resolveAgent } from './known-agents.ts';
import {
  codexFailure,
  initializeResult,
  PROTOCOL_VERSION,
  promptResult,
  sessionNotification,
  sessionResult,
} from './protocol.ts';
import type { AcpSettings } from './state.ts';

const MAX_START_SILENCE_MS = 60_000;

export interface RunningAgent {
  agent: ResolvedAgent;
  process: AgentProcess;
  connection: AgentConnection;
  /** The end of a usage limit that the agent has announced in an update, in milliseconds since 1970. */
  resetsAt?: number;
}

export interface AgentSession extends RunningAgent {
  id: string;
  /** The agent's own name and version. */
  title: string;
  isLoaded: boolean;
  canBeLoaded: boolean;
}

export const attach = (process: AgentProcess, { agent = '' }: AcpSettings): RunningAgent => ({
  agent: resolveAgent(agent),
  process,
  connection: connect(process),
});

/** Loads the session `storedId` if the agent can load sessions, and otherwise makes a new one. `maxCost` is what it may still spend. */
export async function openSession(
  running: RunningAgent,
  settings: AcpSettings,
  signal: AbortSignal,
  { storedId, maxCost }: { storedId?: string; maxCost?: number } = {},
): Promise<AgentSession> {
  const { agent, process, connection } = running;
  const silenceMs = (): number => Math.min(MAX_START_SILENCE_MS, parseDuration(settings.stallTimeout));
  const request = (method: string, params: JsonObject): Promise<Json> =>
    connection.request(method, params, { signal, silenceMs });

  // Longrein offers neither files nor a terminal: the agent uses its own, within the sandbox.
  const greeting = await request('initialize', { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
  const { protocolVersion, agentInfo, agentCapabilities } = initializeResult.safeParse(greeting).data ?? {};
  if (protocolVersion !== PROTOCOL_VERSION)
    throw new AgentError({ kind: 'unreadable', why: `a greeting that is not of version ${PROTOCOL_VERSION}` });

  const canResume = Boolean(agentCapabilities?.sessionCapabilities?.resume);
  const canBeLoaded = canResume || Boolean(agentCapabilities?.loadSession);
  const loadedId = canBeLoaded ? storedId : undefined;
  const place = { cwd: process.folder, mcpServers: [], _meta: maxCost ? agent.costLimit?.(maxCost) : undefined };
  const opened = sessionResult.parse(
    loadedId
      ? await request(canResume ? 'session/resume' : 'session/load', { ...place, sessionId: loadedId })
      : await request('session/new', place),
  );
  const sessionId = loadedId ?? opened.sessionId;
  if (!sessionId) throw new AgentError({ kind: 'unreadable', why: 'a session without an id' });

  const { askingMode } = agent;
  if (askingMode && opened.modes && opened.modes.currentModeId !== askingMode)
    await request('session/set_mode', { sessionId, modeId: askingMode });
  const { agentModel } = settings;
  if (agentModel) {
    const option = opened.configOptions?.find(({ id, category }) => category === 'model' || id === 'model');
    await (option
      ? request('session/set_config_option', { sessionId, configId: option.id, value: agentModel })
      : request('session/set_model', { sessionId, modelId: agentModel })
    ).catch((error) => {
      if (!(error instanceof AgentError) || error.fault.kind !== 'error') throw error;
      const why = oneLine(error.fault.message, 300);
      throw new UsageError(`${agent.name} does not take --agent-model ${agentModel}: ${why}. Name one that it lists.`);
    });
  }
  // Some agents send a banner, or the old messages of a loaded session, only after they have answered.
  await connection.drain(signal);

  const title = oneLine(agentInfo ? `${agentInfo.name} ${agentInfo.version ?? ''}` : agent.command, 100);
  return { ...running, id: sessionId, title, isLoaded: Boolean(loadedId), canBeLoaded };
}

export interface TurnEnd {
  stopReason: string;
  usage?: Usage;
  /** The agent has said, apart from its stop reason, that the turn has failed. Its last words are then the error. */
  hasFailed: boolean;
  /** The agent has announced in this turn that it has reached a usage limit. */
  isAtLimit: boolean;
  /** The last piece of text that it sent. An error comes in one piece, which may follow other words. */
  lastChunk: string;
}

/** Returns when the agent has ended its turn. */
export async function sendPrompt(session: AgentSession, text: string, listener: AgentListener): Promise<TurnEnd> {
  const { connection, id } = session;
  const signs = { hasFailed: false, isAtLimit: false, lastChunk: '' };
  async function onNotification(method: string, params: Json): Promise<void> {
    if (isObject(params) && params.sessionId === id) {
      signs.hasFailed ||= codexFailure.safeParse(params).success;
      const update = sessionNotification.safeParse(params).data?.update;
      if (update?.sessionUpdate === 'agent_message_chunk') signs.lastChunk = update.content.text.trim();
      const limit = update?.sessionUpdate === 'usage_update' && update._meta?.['_claude/rateLimit'];
      if (limit) {
        signs.isAtLimit = limit.status === 'rejected';
        session.resetsAt = signs.isAtLimit && limit.resetsAt ? limit.resetsAt * 1000 : undefined;
      }
    }
    await listener.onNotification?.(method, params);
  }
  const params = { sessionId: id, prompt: [{ type: 'text', text: text.toWellFormed() }] };
  const { data } = promptResult.safeParse(
    await connection.request('session/prompt', params, { ...listener, onNotification }),
  );
  if (!data) throw new AgentError({ kind: 'unreadable', why: 'the end of a turn without a stop reason' });
  const { stopReason, usage } = data;
  if (!usage) return { stopReason, ...signs };
  const {
    inputTokens = 0,
    outputTokens: output = 0,
    cachedReadTokens: cacheRead = 0,
    cachedWriteTokens: cacheWrite = 0,
  } = usage;
  // Agents differ in whether the input includes what was cached. Their total shows which.
  const input = usage.totalTokens === inputTokens + output ? inputTokens : inputTokens + cacheRead + cacheWrite;
  return { stopReason, ...signs, usage: { input, cacheRead, cacheWrite, output } };
}
