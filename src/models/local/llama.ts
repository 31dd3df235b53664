// The parts of node-llama-cpp that are used. It is no dependency, so its types are not at hand.
import type { Json, JsonObject } from '../../util/json.ts';

export type Said =
  | string
  | { type: 'segment'; segmentType: string; text: string; ended: boolean }
  | { type: 'functionCall'; name: string; params: Json; result: string; rawCall?: Json; startsNewChunk: boolean };
export type Turn = { type: 'system' | 'user'; text: string } | { type: 'model'; response: Said[] };
export type Functions = Record<string, { description: string; params: JsonObject }>;

interface Shown {
  chatHistory: Turn[];
  availableFunctions?: Functions;
  documentFunctionParams?: boolean;
}

export interface Wrapper {
  wrapperName: string;
  generateContextState(shown: Shown): { contextText: { tokenize(tokenizer: unknown): unknown[] } };
}

export interface Sequence {
  contextSize: number;
  tokenMeter: { getState(): Tokens; diff(since: Tokens): Tokens };
}
type Tokens = { usedInputTokens: number; usedOutputTokens: number };

export interface Weights {
  tokenizer: unknown;
  trainContextSize: number;
  createContext(options: object): Promise<{ getSequence(): Sequence }>;
}

export interface Response {
  fullResponse: Exclude<Said, { type: 'functionCall' }>[];
  functionCalls?: { functionName: string; params: Json; raw: Json }[];
  metadata: { stopReason: string };
}

export interface Llama {
  getLlama(options: object): Promise<{
    cpuMathCores: number;
    maxThreads: number;
    loadModel(options: { modelPath: string }): Promise<Weights>;
  }>;
  resolveChatWrapper(weights: Weights, options: object): Wrapper;
  QwenChatWrapper: new () => Wrapper;
  LlamaChat: new (options: {
    contextSequence: Sequence;
    chatWrapper: Wrapper;
  }) => {
    generateResponse(history: Turn[], options: object): Promise<Response>;
  };
  resolveModelFile(uri: string, options: object): Promise<string>;
}
