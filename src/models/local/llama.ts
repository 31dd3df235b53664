// The parts of node-llama-cpp that are used. It is installed on demand, so its own types cannot be imported.
import type { Json, JsonObject } from '../../util/json.ts';

export type LlamaResponseItem =
  | string
  | { type: 'segment'; segmentType: string; text: string; ended: boolean; raw?: unknown }
  | { type: 'functionCall'; name: string; params: Json; result: string; rawCall?: Json; startsNewChunk: boolean };
export type LlamaTurn = { type: 'system' | 'user'; text: string } | { type: 'model'; response: LlamaResponseItem[] };
export type LlamaFunctions = Record<string, { description: string; params: JsonObject }>;

interface ContextStateOptions {
  chatHistory: LlamaTurn[];
  availableFunctions?: LlamaFunctions;
  documentFunctionParams?: boolean;
}

type ChatSettings = { functions: { call: { prefix: unknown } } };

export interface LlamaChatWrapper {
  settings: ChatSettings;
  generateContextState(state: ContextStateOptions): { contextText: { tokenize(tokenizer: unknown): unknown[] } };
}

export interface LlamaSequence {
  contextSize: number;
  tokenMeter: { getState(): TokenCounts; diff(since: TokenCounts): TokenCounts };
}
type TokenCounts = { usedInputTokens: number; usedOutputTokens: number };

export interface LlamaModel {
  tokenizer: unknown;
  fileInfo: { metadata: { tokenizer: { chat_template?: string } } };
  trainContextSize: number;
  createContext(options: object): Promise<{ getSequence(): LlamaSequence }>;
}

export interface LlamaResponse {
  fullResponse: Exclude<LlamaResponseItem, { type: 'functionCall' }>[];
  functionCalls?: { functionName: string; params: Json; raw: Json }[];
  metadata: { stopReason: string };
}

export interface LlamaLibrary {
  getLlama(options: object): Promise<{
    cpuMathCores: number;
    maxThreads: number;
    loadModel(options: { modelPath: string; metadataOverrides: object }): Promise<LlamaModel>;
  }>;
  resolveChatWrapper(weights: LlamaModel, options: object): LlamaChatWrapper;
  ChatWrapper: { defaultSettings: ChatSettings };
  QwenChatWrapper: new (options: object) => LlamaChatWrapper;
  LlamaChat: new (options: {
    contextSequence: LlamaSequence;
    chatWrapper: LlamaChatWrapper;
  }) => {
    generateResponse(history: LlamaTurn[], options: object): Promise<LlamaResponse>;
  };
  resolveModelFile(uri: string, options: object): Promise<string>;
}
