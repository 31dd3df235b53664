// Keeps 64-bit integers whole between the MCP client, which reads and writes ordinary JSON, and a server.
import { isObject, parseJson } from '../../util/json.ts';
import { mayHoldLargeInteger, unwrapLargeIntegers, wrapLargeIntegers } from '../../util/large-integers.ts';

/** Wraps the large integers in a tool's structured result. The client validates the rest of a message, which stays as it is. */
export function wrapStructuredContent(json: string): string {
  if (!json.includes('"structuredContent"') || !mayHoldLargeInteger(json)) return json;
  const [message, exact] = [parseJson(json), parseJson(wrapLargeIntegers(json))];
  if (!isObject(message) || !isObject(message.result) || !isObject(exact) || !isObject(exact.result)) return json;
  message.result.structuredContent = exact.result.structuredContent;
  return JSON.stringify(message);
}

/** A `fetch` for the client's HTTP transports. */
export const withExactIntegers =
  (http: typeof fetch): typeof fetch =>
  async (url, init) => {
    const body = typeof init?.body === 'string' ? unwrapLargeIntegers(init.body) : init?.body;
    const response = await http(url, { ...init, body });
    const type = response.headers.get('content-type') ?? '';
    if (response.status !== 200 || !response.body) return response;
    const { status, headers } = response;
    if (type.includes('application/json'))
      return new Response(wrapStructuredContent(await response.text()), { status, headers });
    if (!type.includes('text/event-stream')) return response;
    const events = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(wrapEventData());
    return new Response(events.pipeThrough(new TextEncoderStream()), { status, headers });
  };

/** Holds back an unfinished line, since a chunk may end in the middle of a number. */
function wrapEventData(): TransformStream<string, string> {
  let unfinished = '';
  return new TransformStream({
    transform(chunk, controller) {
      const end = Math.max(chunk.lastIndexOf('\n'), chunk.lastIndexOf('\r')) + 1;
      if (end) {
        const lines = unfinished + chunk.slice(0, end);
        controller.enqueue(
          lines.replace(/(?<=^|[\r\n])data:([^\r\n]*)/g, (_, json) => `data:${wrapStructuredContent(json)}`),
        );
        unfinished = '';
      }
      unfinished += chunk.slice(end);
    },
    flush: (controller) => controller.enqueue(unfinished),
  });
}
