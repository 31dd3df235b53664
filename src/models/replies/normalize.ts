// Turns a successful HTTP response into the stream of server-sent events that the AI SDK expects, however the server
// has packaged it. A response that is no model's reply throws `NotAReplyError`.
import { createParser } from 'eventsource-parser';
import { isObject, type Json, type JsonObject, parseJson } from '../../util/json.ts';
import { wrapLargeIntegers } from '../../util/large-integers.ts';
import { oneLine } from '../../util/text.ts';
import type { ReplyFormat } from './format.ts';

/** The most text that is held before it is parsed: one event, or a reply that comes whole. */
const MAX_BUFFERED_CHARS = 64e6;
/** Enough of the body to tell events from JSON, and from anything else. */
const SNIFFED_CHARS = 'retry:'.length;
/** After the last event, the server gets this long to end its response, so that the connection can be used again. */
const DRAIN_TIMEOUT_MS = 1000;

export class NotAReplyError extends Error {
  constructor(text: string) {
    super(`The server's answer is not a model's reply in this API. It sent: ${oneLine(text, 300)}`);
  }
}

export type ReplyBody = ReadableStream<Uint8Array>;

export const normalizeTo =
  (format: ReplyFormat) =>
  (body: ReplyBody): ReplyBody =>
    ReadableStream.from(normalizedEvents(eventsIn(textOf(body), format), format));

async function* textOf(body: ReplyBody): AsyncGenerator<string> {
  const reader = body.getReader();
  const decoder = new TextDecoder();
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read())
      yield decoder.decode(read.value, { stream: true });
  } finally {
    void drain(reader);
  }
}

async function drain(reader: ReadableStreamDefaultReader<Uint8Array>): Promise<void> {
  const timer = setTimeout(() => reader.cancel().catch(() => {}), DRAIN_TIMEOUT_MS);
  try {
    while (!(await reader.read()).done);
  } catch {
    // The reply has been read, or its failure reported.
  } finally {
    clearTimeout(timer);
  }
}

/** Yields the data of each event. The body's beginning decides how it is read, since `Content-Type` is often wrong. */
async function* eventsIn(pieces: AsyncIterable<string>, format: ReplyFormat): AsyncGenerator<string> {
  const events: string[] = [];
  const parser = createParser({
    maxBufferSize: MAX_BUFFERED_CHARS,
    onEvent: ({ event, data }) => events.push(...(event === 'error' ? [asErrorEvent(data)] : splitJoinedEvents(data))),
  });
  let isEventStream = false;
  let held = '';
  let start = '';
  for await (const piece of pieces) {
    if (isEventStream) parser.feed(piece);
    else {
      held = held ? held + piece : piece.trimStart();
      if (start.length < SNIFFED_CHARS) start = held.slice(0, SNIFFED_CHARS);
      isEventStream = /^(?:data|event|id|retry)?:/.test(start);
      const isOtherText = start.length === SNIFFED_CHARS && !/^[{[]/.test(start);
      if (isEventStream) parser.feed(held);
      else if (isOtherText || held.length > MAX_BUFFERED_CHARS) throw new NotAReplyError(held);
    }
    yield* events.splice(0);
  }
  if (isEventStream) parser.feed('\n\n');
  yield* isEventStream ? events : eventsOfWholeBody(held, format);
}

/** An event with the name `error` may hold any JSON, or plain text. */
function asErrorEvent(data: string): string {
  const body = parseJson(data);
  return JSON.stringify(isObject(body) ? { ...body, type: 'error' } : { type: 'error', message: data });
}

/** Some APIs send a call's arguments as an object. Its large integers stay wrapped until stream.ts has the call. */
const parseExactly = (text: string): Json | undefined => parseJson(wrapLargeIntegers(text));

/** Events with no blank line between them arrive as one, with a line for each. */
const splitJoinedEvents = (data: string): string[] =>
  data.includes('\n') && parseJson(data) === undefined ? data.split('\n') : [data];

/** The body is one JSON reply, a JSON error, or events as a JSON array or as JSON lines. */
function eventsOfWholeBody(text: string, format: ReplyFormat): string[] {
  if (!text) return [];
  const body = parseExactly(text);
  if (body === undefined) {
    if (/^(?:\[\s*)?\{/.test(text)) return text.split('\n');
    throw new NotAReplyError(text);
  }
  const events = isObject(body) ? (format.toEvents(body) ?? [body]) : body;
  if (!Array.isArray(events) || !events.length) throw new NotAReplyError(text);
  return events.map((event) => JSON.stringify(event));
}

/** Once the model has finished, the reply is paid for. So no error, stray text or broken connection spoils it then. */
async function* normalizedEvents(events: AsyncIterable<string>, format: ReplyFormat): AsyncGenerator<Uint8Array> {
  const normalizer = format.createNormalizer();
  const encode = (event: JsonObject): Uint8Array => Buffer.from(`data: ${JSON.stringify(event)}\n\n`);
  let sawDone = false;
  let hasOwnEvent = false;
  let foreignEvent: string | undefined;
  /** Such an event may be an error in an unknown form, so a `[DONE]` after it does not show that the reply is whole. */
  let endsWithForeignEvent = false;
  try {
    for await (const data of events) {
      sawDone = data.trim() === '[DONE]';
      if (sawDone) break;
      const event = parseExactly(data);
      if (event === undefined && data.trimStart().startsWith('{')) throw new Error('A part of the reply is not JSON.');
      if (!isObject(event) || event.type === 'ping') continue;
      if (event.error || event.type === 'error' || event.object === 'error') throw new InStreamError(event);

      const normalized = normalizer.normalize(event);
      endsWithForeignEvent = !normalized && Object.keys(event).length > 0;
      if (!normalized) {
        foreignEvent ??= data;
        continue;
      }
      hasOwnEvent = true;
      yield* normalized.map(encode);
      if (normalizer.state() === 'closed') break;
    }
  } catch (error) {
    if (normalizer.state() === 'open') throw error;
  }
  if (foreignEvent && !hasOwnEvent) throw new NotAReplyError(foreignEvent);
  for (const event of normalizer.closingEvents(sawDone && !endsWithForeignEvent)) yield encode(event);
}

/** An error that the server reported inside a response with status 200. */
export class InStreamError extends Error {
  readonly fields: JsonObject;

  constructor(event: JsonObject) {
    super('The server reported an error.');
    this.fields = isObject(event.error) ? { ...event, ...event.error } : event;
  }
}
