// The contract with a model: one request in, one typed result out. A model never throws for a failure of its own.
import type { JsonObject } from '../util/json.ts';

/** The model of a run that needs none, such as an eval of other agents' commands. */
export const NO_MODEL = 'none';

export type Purpose = 'step' | 'compact' | 'memory' | 'review' | 'evolve';

/** What a provider attached to a part and wants back with it, such as a signature. Opaque outside `models/`. */
export type ProviderData = Record<string, JsonObject>;

export interface CallPart {
  type: 'call';
  id: string;
  name: string;
  /** As the model wrote them, which need not be JSON. */
  arguments: string;
  signed?: ProviderData;
}

export type ReplyPart = { type: 'text' | 'reasoning'; text: string; signed?: ProviderData } | CallPart;

/** An image kept among the run's outputs. */
export interface StoredImage {
  ref: string;
  mediaType: string;
}

export type Message =
  | { role: 'user'; text: string; images?: readonly StoredImage[] }
  /** `isRebased`: a compaction has changed what stands before it. */
  | { role: 'assistant'; parts: ReplyPart[]; isRebased?: boolean }
  | { role: 'tool'; id: string; name: string; text: string; isError: boolean; images: readonly StoredImage[] };

export interface ToolSpec {
  name: string;
  description: string;
  parameters: JsonObject;
}

export interface Prompt {
  system: string;
  tools: readonly ToolSpec[];
  messages: readonly Message[];
}

export interface ModelRequest extends Prompt {
  run: string;
  purpose: Purpose;
  signal: AbortSignal;
  /** A model that can be made to should reply with exactly one call, or with its final answer. */
  prefersForcedCalls?: boolean;
  /** The bytes of an image, unless they are gone. */
  load(image: StoredImage): Promise<Uint8Array | undefined>;
  /** Streams the reply to someone who is watching. Nothing is recorded until the reply is complete. */
  onTextDelta?(type: 'text' | 'reasoning', text: string): void;
}

/** In tokens. `input` is the whole prompt, with what was read from the cache or written to it. */
export interface Usage {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
}

export const noUsage = (): Usage => ({ input: 0, cacheRead: 0, cacheWrite: 0, output: 0 });

/** A measure of cost that needs no prices: the usage in tokens of uncached input, at the usual price ratios. */
export const weightOf = ({ input, cacheRead, cacheWrite, output }: Usage): number =>
  input - 0.9 * cacheRead + 0.25 * cacheWrite + 5 * output;

export type MalformedReply = 'empty' | 'cut-off' | 'malformed' | 'call-in-text' | 'markup' | 'filtered';

export type Failure = { message: string } & (
  | { kind: 'transient'; retryAfterMs?: number }
  /** `inBytes`: it is the request's size on the wire that is too large, which says nothing of the window. */
  | { kind: 'overflow'; window?: number; inBytes?: boolean }
  /** `retryAfterMs`: for `out-of-credit`, the provider has said when the quota is reset. */
  | { kind: 'out-of-credit' | 'refused' | 'wrong-request'; retryAfterMs?: number }
  | { kind: 'broken-reply'; flaw: MalformedReply }
);

/** `cost` is in US dollars, and absent where the model's prices are unknown. A failure can cost money too. */
export type ModelResult = { usage: Usage; cost?: number } & ({ parts: ReplyPart[] } | { failure: Failure });

/** US dollars for a million tokens. */
export interface Prices {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
}

export const pricesFrom = ({ input, ...given }: Partial<Prices> & { input: number }): Prices => ({
  input,
  cacheRead: input * 0.1,
  cacheWrite: input * 1.25,
  output: input * 5,
  ...given,
});

/** No model has a smaller context window, so a smaller figure that is guessed or read from an error is wrong. */
export const MIN_WINDOW_TOKENS = 4000;

export interface Model {
  /** PROVIDER/NAME. Signed parts go back only to the model whose id they were recorded with. */
  id: string;
  /** The context window, in tokens. */
  window: number;
  /** Absent if the prices are unknown, or the model is free. */
  prices?: Prices;
  /** For how long the provider keeps a prompt cached. For ever, by default. */
  cacheMs?: number;
  /** The cache is read only at marked places, so after an edit of the history only its first message is still cached. */
  hasCacheBreakpoints?: boolean;
  /** Reasoning is signed together with the history before it, so none from before a compaction is sent. */
  bindsReasoningToHistory?: boolean;
  ask(request: ModelRequest): Promise<ModelResult>;
}

export const textOf = (parts: readonly ReplyPart[]): string =>
  parts.map((part) => (part.type === 'text' ? part.text : '')).join('');

export const callsOf = (parts: readonly ReplyPart[]): CallPart[] => parts.filter((part) => part.type === 'call');
