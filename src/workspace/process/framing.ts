// Splits the bytes that a channel receives into messages.
import type { Channel } from '../../core/workspace.ts';

const LONGEST = 64e6;

/** Yields the messages, each of which ends with `delimiter`. */
export async function* messagesOf({ received }: Channel, mark: string): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let begun = '';
  for await (const chunk of received) {
    const [first = '', ...rest] = decoder.decode(chunk, { stream: true }).split(mark);
    const messages = [begun + first, ...rest];
    begun = messages.pop() ?? '';
    yield* messages;
    if (begun.length > LONGEST) throw new Error('A message is too long.');
  }
}
