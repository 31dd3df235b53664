// A local ONNX embedding model. Its runtime and weights are downloaded when the user asks, never with the package.
import { createWriteStream, mkdirSync, readFileSync, renameSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Workspace } from '../core/workspace.ts';
import { messageOf, UsageError } from '../util/errors.ts';
import { statOf } from '../util/paths.ts';
import { lastLine } from '../util/text.ts';
import { installRuntime, isRuntimeInstalled, runtimeManifestPath } from '../workspace/files/optional-runtimes.ts';
import type { Embedder } from './embeddings.ts';

const RUNTIME = { name: 'onnx', packages: { 'onnxruntime-web': '1.31.1', '@huggingface/tokenizers': '0.2.0' } };
const WEIGHT_FILES = ['onnx/model_quantized.onnx', 'onnx/model.onnx', 'model.onnx'];
const TOKENIZER_FILES = ['tokenizer.json', 'tokenizer_config.json'];
const MAX_INPUT_TOKENS = 256;
const DOWNLOAD_TIMEOUT_MS = 900_000;

interface OnnxRuntime {
  env: { wasm: { numThreads: number } };
  Tensor: new (type: 'int64', data: BigInt64Array, shape: number[]) => object;
  InferenceSession: {
    create(bytes: Uint8Array): Promise<{
      inputNames: string[];
      run(inputs: object): Promise<Record<string, { data: Float32Array; dims: number[] }>>;
    }>;
  };
}
type Tokenizers = { Tokenizer: new (...files: object[]) => { encode(text: string): { ids: number[] } } };

/** `model` is the absolute path of a directory, or OWNER/NAME on Hugging Face. */
const modelDirectory = (home: string, model: string): string =>
  isAbsolute(model) ? model : join(home, 'models', model);
const findWeights = (folder: string): string | undefined => WEIGHT_FILES.map((name) => join(folder, name)).find(statOf);

export async function installOnnx(
  home: string,
  model: string,
  env: Workspace['env'],
  http: typeof fetch,
  report: (text: string) => void,
): Promise<void> {
  const folder = modelDirectory(home, model);
  async function download(name: string): Promise<boolean> {
    const response = await http(`${env.HF_ENDPOINT ?? 'https://huggingface.co'}/${model}/resolve/main/${name}`, {
      signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS),
    });
    if (!response.ok || !response.body) return false;
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    await pipeline(response.body, createWriteStream(join(folder, `${name}.part`)));
    renameSync(join(folder, `${name}.part`), join(folder, name));
    return true;
  }
  try {
    if (!findWeights(folder) && !isAbsolute(model)) {
      report(`Downloading ${model}.`);
      for (const name of TOKENIZER_FILES)
        if (!(await download(name))) throw new Error(`Hugging Face has no ${name} for it`);
      for (const name of WEIGHT_FILES) if (await download(name)) break;
    }
    if (!findWeights(folder)) throw new Error(`it has none of ${WEIGHT_FILES.join(', ')}`);
    if (isRuntimeInstalled(home, RUNTIME)) return;
    report(`Installing ${Object.keys(RUNTIME.packages).join(' and ')} in ${home}: about 150 MB.`);
    await installRuntime(home, RUNTIME, env);
  } catch (error) {
    throw new UsageError(`${model} could not be set up: ${lastLine(messageOf(error), 300)}.`);
  }
}

/** The value that a token has in one of the model's inputs. Any other input, such as `token_type_ids`, is all zeros. */
function inputValue(inputName: string, tokenId: number): bigint {
  if (inputName === 'input_ids') return BigInt(tokenId);
  return inputName === 'attention_mask' ? 1n : 0n;
}

export function createOnnxEmbedder(home: string, model: string): Embedder {
  async function load(): Promise<(text: string) => Promise<number[]>> {
    const weights = findWeights(modelDirectory(home, model));
    if (!weights || !isRuntimeInstalled(home, RUNTIME))
      throw new Error(`${model} is not set up. The user can run: longrein memory index`);
    const require = createRequire(runtimeManifestPath(home, RUNTIME));
    const onnx: OnnxRuntime = require('onnxruntime-web');
    const { Tokenizer }: Tokenizers = require('@huggingface/tokenizers');
    onnx.env.wasm.numThreads = 1;
    const tokenizer = new Tokenizer(
      ...TOKENIZER_FILES.map((name) => JSON.parse(readFileSync(join(modelDirectory(home, model), name), 'utf8'))),
    );
    const session = await onnx.InferenceSession.create(readFileSync(weights));

    return async (text) => {
      const ids = tokenizer.encode(text).ids.slice(0, MAX_INPUT_TOKENS);
      const inputs = session.inputNames.map((name) => [
        name,
        new onnx.Tensor(
          'int64',
          BigInt64Array.from(ids, (id) => inputValue(name, id)),
          [1, ids.length],
        ),
      ]);
      const [output] = Object.values(await session.run(Object.fromEntries(inputs)));
      const { data = [], dims = [] } = output ?? {};
      // Mean pooling. The sum over the tokens is enough, since the vector is normalized later.
      const sum = new Array<number>(dims.at(-1) ?? 0).fill(0);
      for (const [index, value] of data.entries()) sum[index % sum.length] = (sum[index % sum.length] ?? 0) + value;
      await yieldToEventLoop();
      return sum;
    };
  }

  let loading: ReturnType<typeof load> | undefined;
  return {
    name: model,
    async embed(texts) {
      loading ??= load();
      const embed = await loading;
      const vectors: number[][] = [];
      for (const text of texts) vectors.push(await embed(text));
      return vectors;
    },
  };
}
