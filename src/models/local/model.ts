// A GGUF model in this process, behind the `Model` contract. Its one sequence keeps the prefix from step to step.
import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { type ModelRequest, type ModelResult, noUsage } from '../../core/model.ts';
import { broken } from '../../core/reply.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { grouped } from '../../util/text.ts';
import { THINKING_BUDGET } from '../adapter.ts';
import type { ModelOptions, ProviderModel } from '../open-model.ts';
import { forGrammar, functionsOf, partsOf, turnsOf } from './chat.ts';
import { readyWeights, runtimeIn } from './files.ts';
import type { Llama, Wrapper } from './llama.ts';

/** In tokens. */
const [DEFAULT_WINDOW, LONGEST_REPLY, SHORTEST_REPLY] = [32_768, 4096, 256];
/** With no chance at all, a small model that has begun to repeat itself never stops. A penalty would spoil copied code. */
const SAMPLING = { temperature: 0.6, topP: 0.9, repeatPenalty: false };

/** Loading takes seconds and gigabytes, so a process does it once for each. */
const loaded = new Map<string, Promise<ProviderModel>>();

export function openLocal(id: string, home: string, options: ModelOptions): Promise<ProviderModel> {
  const path = readyWeights(home, id);
  const key = JSON.stringify([id, path, options.window, options.effort, options.maxOutputTokens]);
  const model =
    loaded.get(key) ??
    runtimeIn(home)
      .then((llama) => load(id, path, llama, options))
      .catch((error) => {
        loaded.delete(key);
        throw new UsageError(
          `${path} could not be loaded: ${messageOf(error)}. If memory is short, lower --context-window.`,
        );
      });
  loaded.set(key, model);
  return model;
}

async function load(id: string, modelPath: string, library: Llama, options: ModelOptions): Promise<ProviderModel> {
  const { effort, maxOutputTokens = LONGEST_REPLY } = options;
  const gpu = process.platform === 'darwin' && 'auto';
  const llama = await library.getLlama({ build: 'never', gpu, logLevel: 'fatal', progressLogs: false });
  // Its default is at least four, and more threads than cores make it many times slower.
  llama.maxThreads = Math.min(llama.cpuMathCores, availableParallelism());
  const weights = await llama.loadModel({ modelPath });
  const max = Math.min(options.window ?? DEFAULT_WINDOW, weights.trainContextSize);
  const sequence = (
    await weights.createContext({ contextSize: { max }, ...(!gpu && { flashAttention: false }) })
  ).getSequence();
  const window = Math.min(sequence.contextSize, max);

  const found = library.resolveChatWrapper(weights, {
    customWrapperSettings: { qwen: { thoughts: effort ? 'auto' : 'discourage' } },
  });
  // Plain ChatML says nothing of tools. Such models know <tool_call>, and not the library's own syntax.
  const wrapper = found.wrapperName === 'ChatML' ? new library.QwenChatWrapper() : found;

  async function ask(request: ModelRequest): Promise<ModelResult> {
    const { tools, signal, onTextDelta } = request;
    signal.throwIfAborted();
    const history = turnsOf(request);
    // The model reads the schemas as they are, and only the grammar gets the longer ones.
    const chatWrapper: Wrapper = Object.create(wrapper);
    const documented = { availableFunctions: functionsOf(tools), documentFunctionParams: true };
    chatWrapper.generateContextState = (shown) => wrapper.generateContextState({ ...shown, ...documented });
    const input = chatWrapper
      .generateContextState({ chatHistory: history })
      .contextText.tokenize(weights.tokenizer).length;
    if (input + SHORTEST_REPLY > window) {
      const message = `The request takes ${grouped(input)} of the model's ${grouped(window)} tokens.`;
      return { usage: noUsage(), cost: 0, failure: { kind: 'overflow', window, message } };
    }

    const before = sequence.tokenMeter.getState();
    const reply = await new library.LlamaChat({ contextSequence: sequence, chatWrapper })
      .generateResponse(history, {
        ...SAMPLING,
        ...(tools.length > 0 && { functions: functionsOf(tools, forGrammar), documentFunctionParams: true }),
        signal,
        seed: Math.floor(Math.random() * 2 ** 31),
        // So it never comes to the library's dropping old messages unseen.
        maxTokens: Math.min(maxOutputTokens, window - input - SHORTEST_REPLY / 4),
        contextShift: { size: 1 },
        budgets: { thoughtTokens: THINKING_BUDGET[effort ?? 'low'] },
        onResponseChunk: ({ type, text }: { type?: string; text: string }) =>
          onTextDelta?.(type ? 'reasoning' : 'text', text),
      })
      .then(
        (response) =>
          response.metadata.stopReason === 'maxTokens'
            ? broken('cut-off', 'The reply reached the output limit.')
            : { parts: partsOf(response) },
        (error) => {
          signal.throwIfAborted();
          return broken('malformed', `The reply could not be read: ${messageOf(error)}`);
        },
      );
    const { usedInputTokens: read, usedOutputTokens: output } = sequence.tokenMeter.diff(before);
    return { usage: { ...noUsage(), input, cacheRead: Math.max(0, input - read), output }, cost: 0, ...reply };
  }

  const inTurn = pLimit(1);
  return { id, window, isWindowAssumed: false, ask: (request) => inTurn(() => ask(request)) };
}
