// Chooses how a conversation and its tool calls are written out for a local model.
import type { LlamaChatWrapper, LlamaLibrary, LlamaModel, LlamaResponseItem, LlamaTurn } from './llama.ts';

export interface ChatFormat {
  wrapper: LlamaChatWrapper;
  /** Adds to a history what this model's template would add. */
  adapt(history: LlamaTurn[]): LlamaTurn[];
}

const EMPTY_THOUGHT = {
  type: 'segment',
  segmentType: 'thought',
  text: '',
  ended: true,
  raw: [{ type: 'specialTokensText', value: '<think>\n\n</think>\n' }],
} as const;

/**
 * node-llama-cpp learns the syntax of a call from how the model's template renders one. Where that fails, as with
 * SmolLM, it makes up a syntax that no model was trained on. A ChatML model knows Qwen's `<tool_call>` instead.
 */
export function chooseChatFormat(library: LlamaLibrary, weights: LlamaModel, mayThink: boolean): ChatFormat {
  const detected = library.resolveChatWrapper(weights, {
    customWrapperSettings: { qwen: { thoughts: mayThink ? 'auto' : 'discourage' } },
  });
  const template = weights.fileInfo.metadata.tokenizer.chat_template ?? '';
  const hasMadeUpSyntax =
    detected.settings.functions.call.prefix === library.ChatWrapper.defaultSettings.functions.call.prefix;
  if (!hasMadeUpSyntax || !template.includes('<|im_start|>')) return { wrapper: detected, adapt: (history) => history };

  // By default a result is shown as a JSON string, whose escapes the model then copies into its edits.
  const wrapper = new library.QwenChatWrapper({ keepOnlyLastThought: false, _flatFunctionResultString: true });
  const mustNotThink = !mayThink && template.includes('/no_think');
  return { wrapper, adapt: (history) => (mustNotThink ? history.map(withoutThinking) : history) };
}

/** Such a model is told not to think by a word in the system prompt, and by an empty thought at the start of each reply. */
function withoutThinking(turn: LlamaTurn): LlamaTurn {
  if (turn.type === 'system') return { ...turn, text: `${turn.text}\n/no_think` };
  if (turn.type !== 'model') return turn;
  const response = turn.response.flatMap((item, index) => {
    const next = turn.response[index + 1];
    const isLastCallOfReply = isCall(item) && !(isCall(next) && !next.startsNewChunk);
    return isLastCallOfReply ? [item, EMPTY_THOUGHT] : [item];
  });
  return { ...turn, response: [EMPTY_THOUGHT, ...response] };
}

const isCall = (item: LlamaResponseItem | undefined): item is Extract<LlamaResponseItem, { type: 'functionCall' }> =>
  typeof item === 'object' && item.type === 'functionCall';
