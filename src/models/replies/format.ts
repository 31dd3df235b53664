// What each API's reply must look like for the AI SDK. Gateways differ in how they package the same content.
import type { JsonObject } from '../../util/json.ts';

export interface ReplyFormat {
  /** The events that a server would have streamed for a reply that came whole. Undefined if it is no such reply. */
  toEvents(reply: JsonObject): JsonObject[] | undefined;
  /** Each stream gets a normalizer of its own. */
  createNormalizer(): EventNormalizer;
}

export interface EventNormalizer {
  /** Returns the standard events that it stands for, or undefined if it does not belong to this API. */
  normalize(event: JsonObject): JsonObject[] | undefined;
  /** `complete`: the model has finished, though usage may follow. `closed`: nothing of use follows. */
  state(): 'open' | 'complete' | 'closed';
  /** The closing events that the server left out. `sawDone`: it sent `[DONE]`. */
  closingEvents(sawDone: boolean): JsonObject[];
}
