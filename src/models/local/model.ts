// Runs a GGUF model in this process as a `Model`. All requests share one context sequence, so that the prompt's prefix
// stays cached from step to step.
import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { type ModelRequest, type ModelResult, noUsage, type ToolSpec } from '../../core/model.ts';
import { brokenReply } from '../../core/reply.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { formatNumber } from '../../util/text.ts';
import { THINKING_BUDGET } from '../adapter.ts';
import type { ModelOptions, ProviderModel } from '../open-model.ts';
import { fromLlamaResponse, toGrammarSchema, toLlamaFunctions, toLlamaHistory } from './chat.ts';
import { chooseChatFormat } from './chat-format.ts';
import { importRuntime, requireWeights } from './download.ts';
import { canForceCalls, type SampledReply, sampleNewCall, withFinishTool } from './forced-calls.ts';
import type { LlamaChatWrapper, LlamaLibrary } from './llama.ts';

const DEFAULT_WINDOW_TOKENS = 32_768;
const DEFAULT_MAX_REPLY_TOKENS = 4096;
/** A request that leaves less room than this for the reply counts as an overflow. */
const MIN_REPLY_TOKENS = 256;
/**
 * At temperature 0, a small model that starts repeating itself never stops. A repeat penalty would corrupt copied code.
 */
const SAMPLING = { temperature: 0.6, topP: 0.9, repeatPenalty: false };
/** A second call would be written before the result of the first is known. */
const FORCED_CALL_SAMPLING = { temperature: 0.2, maxParallelFunctionCalls: 1 };

/** Loading takes seconds and gigabytes, so a process loads each model once for each set of options. */
const loadedModels = new Map<string, Promise<ProviderModel>>();

export function openLocalModel(id: string, home: string, options: ModelOptions): Promise<ProviderModel> {
  const path = requireWeights(home, id);
  const key = JSON.stringify([id, path, options.window, options.effort, options.maxOutputTokens]);
  const cached = loadedModels.get(key);
  if (cached) return cached;
  const model = importRuntime(home)
    .then((library) => loadModel(id, path, library, options))
    .catch((error) => {
      loadedModels.delete(key);
      throw new UsageError(
        `${path} could not be loaded: ${messageOf(error)}. If memory is short, lower --context-window.`,
      );
    });
  loadedModels.set(key, model);
  return model;
}

async function loadModel(
  id: string,
  modelPath: string,
  library: LlamaLibrary,
  options: ModelOptions,
): Promise<ProviderModel> {
  const { effort, maxOutputTokens = DEFAULT_MAX_REPLY_TOKENS } = options;
  const gpu = process.platform === 'darwin' ? 'auto' : false;
  const llama = await library.getLlama({ build: 'never', gpu, logLevel: 'fatal', progressLogs: false });
  // The library uses at least four threads by default, and more threads than cores make it many times slower.
  llama.maxThreads = Math.min(llama.cpuMathCores, availableParallelism());
  // Some tokenizers drop the space before punctuation, which would turn `find . -name` into `find. -name`.
  const metadataOverrides = { tokenizer: { ggml: { clean_spaces: false } } };
  const weights = await llama.loadModel({ modelPath, metadataOverrides });
  const maxWindow = Math.min(options.window ?? DEFAULT_WINDOW_TOKENS, weights.trainContextSize);
  const cpuOptions = gpu ? {} : { flashAttention: false };
  const context = await weights.createContext({ contextSize: { max: maxWindow }, ...cpuOptions });
  const sequence = context.getSequence();
  const window = Math.min(sequence.contextSize, maxWindow);

  const { wrapper, adapt } = chooseChatFormat(library, weights, effort !== undefined);

  async function ask(request: ModelRequest): Promise<ModelResult> {
    const { signal, onTextDelta } = request;
    const mustCall = Boolean(request.prefersForcedCalls) && !effort && canForceCalls(request.tools);
    const tools = mustCall ? withFinishTool(request.tools) : request.tools;
    signal.throwIfAborted();
    const history = adapt(toLlamaHistory(request));
    // The prompt shows the original schemas. Only the grammar gets the expanded ones, which are much longer.
    const chatWrapper: LlamaChatWrapper = Object.create(wrapper);
    const documented = { availableFunctions: toLlamaFunctions(tools), documentFunctionParams: true };
    chatWrapper.generateContextState = (state) => ({
      ...wrapper.generateContextState({ ...state, ...documented }),
      ...(mustCall && { functionCall: { initiallyEngaged: true, disengageInitiallyEngaged: [] } }),
    });
    const input = chatWrapper
      .generateContextState({ chatHistory: history })
      .contextText.tokenize(weights.tokenizer).length;
    if (input + MIN_REPLY_TOKENS > window) {
      const message = `The request takes ${formatNumber(input)} of the model's ${formatNumber(window)} tokens.`;
      return { usage: noUsage(), cost: 0, failure: { kind: 'overflow', window, message } };
    }

    function sample(allowed: readonly ToolSpec[]): Promise<SampledReply> {
      const functions = toLlamaFunctions(allowed, toGrammarSchema);
      return new library.LlamaChat({ contextSequence: sequence, chatWrapper })
        .generateResponse(history, {
          ...SAMPLING,
          ...(allowed.length > 0 && { functions, documentFunctionParams: true }),
          ...(mustCall && FORCED_CALL_SAMPLING),
          signal,
          seed: Math.floor(Math.random() * 2 ** 31),
          // The reply must stop before the context window is full, or the library would silently drop old messages.
          maxTokens: Math.min(maxOutputTokens, window - input - MIN_REPLY_TOKENS / 4),
          contextShift: { size: 1 },
          budgets: { thoughtTokens: THINKING_BUDGET[effort ?? 'low'] },
          onResponseChunk: ({ type, text }: { type?: string; text: string }) =>
            onTextDelta?.(type ? 'reasoning' : 'text', text),
        })
        .then(
          (response) =>
            response.metadata.stopReason === 'maxTokens'
              ? brokenReply('cut-off', 'The reply reached the output limit.')
              : { parts: fromLlamaResponse(response) },
          (error) => {
            signal.throwIfAborted();
            return brokenReply('malformed', `The reply could not be read: ${messageOf(error)}`);
          },
        );
    }

    const meterBefore = sequence.tokenMeter.getState();
    const reply = await (mustCall ? sampleNewCall(sample, tools, request.messages) : sample(tools));
    const { usedInputTokens: uncachedInput, usedOutputTokens: output } = sequence.tokenMeter.diff(meterBefore);
    return { usage: { ...noUsage(), input, cacheRead: Math.max(0, input - uncachedInput), output }, cost: 0, ...reply };
  }

  const oneAtATime = pLimit(1);
  return { id, window, isWindowAssumed: false, ask: (request) => oneAtATime(() => ask(request)) };
}
