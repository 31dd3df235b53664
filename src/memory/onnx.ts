// An embedding model on this machine. Its runtime and files are fetched when the user asks, never with the package.
import { createWriteStream, mkdirSync, readFileSync, renameSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setImmediate as breathe } from 'node:timers/promises';
import type { Workspace } from '../core/workspace.ts';
import { messageOf, UsageError } from '../util/errors.ts';
import { statOf } from '../util/paths.ts';
import { lastLine } from '../util/text.ts';
import { install, isInstalled, manifestOf } from '../workspace/files/packages.ts';
import type { Embedder } from './embeddings.ts';

const RUNTIME = { name: 'onnx', packages: { 'onnxruntime-web': '1.31.1', '@huggingface/tokenizers': '0.2.0' } };
const WEIGHTS = ['onnx/model_quantized.onnx', 'onnx/model.onnx', 'model.onnx'];
const TOKENIZER = ['tokenizer.json', 'tokenizer_config.json'];
const MOST_TOKENS = 256;
const FETCH_MS = 900_000;

interface Onnx {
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

/** `model` is a folder, or OWNER/NAME on Hugging Face. */
const folderOf = (home: string, model: string): string => (isAbsolute(model) ? model : join(home, 'models', model));
const weightsIn = (folder: string): string | undefined => WEIGHTS.map((name) => join(folder, name)).find(statOf);

export async function installOnnx(
  home: string,
  model: string,
  env: Workspace['env'],
  http: typeof fetch,
  tell: (text: string) => void,
): Promise<void> {
  const folder = folderOf(home, model);
  async function download(name: string): Promise<boolean> {
    const response = await http(`${env.HF_ENDPOINT ?? 'https://huggingface.co'}/${model}/resolve/main/${name}`, {
      signal: AbortSignal.timeout(FETCH_MS),
    });
    if (!response.ok || !response.body) return false;
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    await pipeline(response.body, createWriteStream(join(folder, `${name}.part`)));
    renameSync(join(folder, `${name}.part`), join(folder, name));
    return true;
  }
  try {
    if (!weightsIn(folder) && !isAbsolute(model)) {
      tell(`Downloading ${model}.`);
      for (const name of TOKENIZER) if (!(await download(name))) throw new Error(`Hugging Face has no ${name} for it`);
      for (const name of WEIGHTS) if (await download(name)) break;
    }
    if (!weightsIn(folder)) throw new Error(`it has none of ${WEIGHTS.join(', ')}`);
    if (isInstalled(home, RUNTIME)) return;
    tell(`Installing ${Object.keys(RUNTIME.packages).join(' and ')} in ${home}: about 150 MB.`);
    await install(home, RUNTIME, env);
  } catch (error) {
    throw new UsageError(`${model} could not be set up: ${lastLine(messageOf(error), 300)}.`);
  }
}

export function onnxEmbedder(home: string, model: string): Embedder {
  async function load(): Promise<(text: string) => Promise<number[]>> {
    const weights = weightsIn(folderOf(home, model));
    if (!weights || !isInstalled(home, RUNTIME))
      throw new Error(`${model} is not set up. The user can run: longrein memory index`);
    const require = createRequire(manifestOf(home, RUNTIME));
    const [onnx, { Tokenizer }]: [Onnx, Tokenizers] = [require('onnxruntime-web'), require('@huggingface/tokenizers')];
    onnx.env.wasm.numThreads = 1;
    const tokenizer = new Tokenizer(
      ...TOKENIZER.map((name) => JSON.parse(readFileSync(join(folderOf(home, model), name), 'utf8'))),
    );
    const session = await onnx.InferenceSession.create(readFileSync(weights));

    return async (text) => {
      const ids = tokenizer.encode(text).ids.slice(0, MOST_TOKENS);
      const valueFor = (name: string, id: number): bigint =>
        BigInt(name === 'input_ids' ? id : Number(name === 'attention_mask'));
      const inputs = session.inputNames.map((name) => [
        name,
        new onnx.Tensor(
          'int64',
          BigInt64Array.from(ids, (id) => valueFor(name, id)),
          [1, ids.length],
        ),
      ]);
      const [{ data = [], dims = [] } = {}] = Object.values(await session.run(Object.fromEntries(inputs)));
      // The sum over the tokens points the same way as their mean.
      const sum = new Array<number>(dims.at(-1) ?? 0).fill(0);
      for (const [index, value] of data.entries()) sum[index % sum.length] = (sum[index % sum.length] ?? 0) + value;
      await breathe();
      return sum;
    };
  }

  let loading: ReturnType<typeof load> | undefined;
  return {
    name: model,
    async embed(texts) {
      loading ??= load();
      const [embed, vectors] = [await loading, [] as number[][]];
      for (const text of texts) vectors.push(await embed(text));
      return vectors;
    },
  };
}
