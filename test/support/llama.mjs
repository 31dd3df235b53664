// Stands in for node-llama-cpp. Its model says what the weights' file lists, and notes what it was asked beside that file.
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';

let [path, replies, cleansSpaces] = ['', [], true];
const tokenMeter = { getState: () => ({}), diff: () => ({ usedInputTokens: 100, usedOutputTokens: 20 }) };

export const getLlama = async () => ({
  cpuMathCores: 1,
  async loadModel({ modelPath, metadataOverrides }) {
    [path, replies] = [modelPath, JSON.parse(readFileSync(modelPath, 'utf8'))];
    cleansSpaces = metadataOverrides?.tokenizer.ggml.clean_spaces ?? true;
    const chat_template = path.includes('smol') ? '<|im_start|> /no_think' : '';
    const createContext = async ({ contextSize }) => ({
      getSequence: () => ({ contextSize: contextSize.max, tokenMeter }),
    });
    return { trainContextSize: 16_000, createContext, fileInfo: { metadata: { tokenizer: { chat_template } } } };
  },
});

export class ChatWrapper {
  static defaultSettings = { functions: { call: { prefix: '||call: ' } } };
  settings = ChatWrapper.defaultSettings;
  generateContextState(shown) {
    return { contextText: { tokenize: () => ({ length: Math.ceil(JSON.stringify(shown).length / 4) }) } };
  }
}

export class QwenChatWrapper extends ChatWrapper {
  settings = { functions: { call: { prefix: '<tool_call>' } } };
}

export const resolveChatWrapper = () => new ChatWrapper();

export class LlamaChat {
  constructor({ chatWrapper }) {
    this.wrapper = chatWrapper;
  }

  async generateResponse(history, { functions }) {
    const mustCall = Boolean(this.wrapper.generateContextState({}).functionCall?.initiallyEngaged);
    const syntax = this.wrapper.settings.functions.call.prefix;
    appendFileSync(`${path}.asked`, `${JSON.stringify({ history, functions, mustCall, syntax })}\n`);
    const reply = JSON.stringify({ fullResponse: ['Done.'], metadata: {}, ...replies.shift() });
    return JSON.parse(cleansSpaces ? reply.replace(/ ([.,?!])/g, '$1') : reply);
  }
}

export async function resolveModelFile(uri, { directory, onProgress }) {
  if (uri.includes('missing')) throw new Error('HTTP 404');
  onProgress({ downloadedSize: 1e6, totalSize: 2e6 });
  mkdirSync(directory, { recursive: true });
  writeFileSync(`${directory}/model.gguf`, '[]');
  return `${directory}/model.gguf`;
}
