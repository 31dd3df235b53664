// JSON-RPC with an agent's process, a message to a line. Messages are read only while a request waits, and handled one at a time.
import * as z from 'zod';
import type { Channel } from '../../core/workspace.ts';
import { type Json, type JsonObject, parseJson } from '../../util/json.ts';
import { formatBytes, oneLine } from '../../util/text.ts';
import { untilAborted } from '../../util/until-aborted.ts';

const MAX_LINE_BYTES = 32e6;
/** Programs print banners and logs by mistake, so lines that are no messages are skipped, up to this much. */
const MAX_STRAY_CHARS = 1e6;
const TICK_MS = 200;
const METHOD_NOT_FOUND = -32601;

const json = z.custom<Json>();
const rpcError = z.object({ code: z.number().catch(0), message: z.string().catch(''), data: json.optional() });
const rpcMessage = z
  .object({
    id: z.union([z.string(), z.number()]).nullish(),
    method: z.string().optional(),
    params: json.optional(),
    result: json.optional(),
    error: rpcError.nullish(),
  })
  .refine(({ id, method }) => method !== undefined || id !== undefined);
type RpcMessage = z.infer<typeof rpcMessage>;

export type AgentFault =
  | ({ kind: 'error' } & z.infer<typeof rpcError>)
  | { kind: 'ended' }
  | { kind: 'silent'; ms: number }
  | { kind: 'unreadable'; why: string };

/** The agent has failed. `failures.ts` says what that means for the run. */
export class AgentError extends Error {
  readonly fault: AgentFault;

  constructor(fault: AgentFault) {
    super(`The agent failed: ${fault.kind}`);
    this.fault = fault;
  }
}

export interface AgentListener {
  signal: AbortSignal;
  /** How long the agent may now be silent. */
  silenceMs(): number;
  onNotification?(method: string, params: Json): Promise<void>;
  /** Returns the result, or nothing for a method that is not offered. */
  onRequest?(method: string, params: Json): Promise<Json | undefined>;
  /** Called a few times a second, between messages. */
  onTick?(): Promise<void>;
}

export interface AgentConnection {
  request(method: string, params: JsonObject, listener: AgentListener): Promise<Json>;
  notify(method: string, params: JsonObject): void;
  /** Discards what the agent sends until it has been silent for a moment. */
  drain(signal: AbortSignal): Promise<void>;
  /** The last line of its output that was no message. */
  lastStrayLine(): string;
}

async function* readLines(received: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let pieces: Buffer[] = [];
  let bytes = 0;
  for await (let chunk of received) {
    for (let end = chunk.indexOf('\n'); end >= 0; end = chunk.indexOf('\n')) {
      yield Buffer.concat([...pieces, chunk.subarray(0, end)]).toString();
      [pieces, bytes, chunk] = [[], 0, chunk.subarray(end + 1)];
    }
    pieces.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_LINE_BYTES)
      throw new AgentError({ kind: 'unreadable', why: `a line of more than ${formatBytes(MAX_LINE_BYTES)}` });
  }
}

export function connect(channel: Channel): AgentConnection {
  const lines = readLines(channel.received);
  let reading: Promise<RpcMessage> | undefined;
  let lastId = 0;
  let strayChars = 0;
  let lastStrayLine = '';
  const send = (message: JsonObject): void => channel.send(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);

  async function readMessage(): Promise<RpcMessage> {
    for (;;) {
      const { done, value: line } = await lines.next();
      if (done) throw new AgentError({ kind: 'ended' });
      const { data } = rpcMessage.safeParse(line.trimStart().startsWith('{') ? parseJson(line) : undefined);
      if (data) return data;
      lastStrayLine = oneLine(line, 200) || lastStrayLine;
      strayChars += line.length + 20;
      if (strayChars > MAX_STRAY_CHARS) throw new AgentError({ kind: 'unreadable', why: 'text that is no protocol' });
    }
  }

  /** Returns nothing if no message comes within a tick. */
  async function nextMessage(signal: AbortSignal): Promise<RpcMessage | undefined> {
    signal.throwIfAborted();
    reading ??= readMessage();
    let timer: NodeJS.Timeout | undefined;
    const tick = new Promise<undefined>((resolve) => {
      timer = setTimeout(() => resolve(undefined), TICK_MS);
    });
    const message = await untilAborted(Promise.race([reading, tick]), signal).finally(() => clearTimeout(timer));
    if (message) reading = undefined;
    return message;
  }

  async function handle({ id, method = '', params = null }: RpcMessage, listener: AgentListener): Promise<void> {
    if (id === undefined || id === null) return listener.onNotification?.(method, params);
    const result = await listener.onRequest?.(method, params);
    send(
      result === undefined ? { id, error: { code: METHOD_NOT_FOUND, message: 'Method not found' } } : { id, result },
    );
  }

  return {
    async request(method, params, listener) {
      listener.signal.throwIfAborted();
      const id = ++lastId;
      send({ id, method, params });
      let tickedAt = performance.now();
      // Silence is counted in ticks, so that the time for which this process was stopped or asleep is not held against the agent.
      for (let silentMs = 0; ; ) {
        const message = await nextMessage(listener.signal);
        silentMs = message ? 0 : silentMs + TICK_MS;
        if (message?.method) await handle(message, listener);
        else if (message?.error && (message.id ?? id) === id) throw new AgentError({ kind: 'error', ...message.error });
        else if (message?.id === id) return message.result ?? null;
        if (silentMs >= listener.silenceMs()) throw new AgentError({ kind: 'silent', ms: listener.silenceMs() });
        if (performance.now() - tickedAt < TICK_MS) continue;
        await listener.onTick?.();
        tickedAt = performance.now();
      }
    },
    notify: (method, params) => send({ method, params }),
    async drain(signal) {
      const until = performance.now() + 25 * TICK_MS;
      while (performance.now() < until) {
        const message = await nextMessage(signal);
        if (!message) return;
        if (message.method) await handle(message, { signal, silenceMs: () => Infinity });
      }
    },
    lastStrayLine: () => lastStrayLine,
  };
}
