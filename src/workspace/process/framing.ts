// Splits the bytes that a channel receives into messages.
import type { Channel } from '../../core/workspace.ts';

const MAX_MESSAGE_CHARS = 64e6;

/** Yields the messages, each of which ends with `delimiter`. */
export async function* readMessages({ received }: Channel, delimiter: string): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let partial = '';
  for await (const chunk of received) {
    const [first = '', ...rest] = decoder.decode(chunk, { stream: true }).split(delimiter);
    const messages = [partial + first, ...rest];
    partial = messages.pop() ?? '';
    yield* messages;
    if (partial.length > MAX_MESSAGE_CHARS) throw new Error('A message is too long.');
  }
}
