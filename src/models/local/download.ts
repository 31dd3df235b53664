// Finds and downloads a local model's weights and its runtime. Nothing is downloaded without the user's consent.
import { createRequire } from 'node:module';
import { basename, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { readText, writeFileAtomic } from '../../formats/user-files.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { statOf } from '../../util/paths.ts';
import { formatBytes, lastLine } from '../../util/text.ts';
import { installRuntime, isRuntimeInstalled, runtimeManifestPath } from '../../workspace/files/optional-runtimes.ts';
import { type Env, withoutApiKeys } from '../providers.ts';
import type { LlamaLibrary } from './llama.ts';

const DEFAULT_MODEL = { repository: 'Qwen/Qwen3-4B-GGUF', about: ' (2.5 GB, Apache 2.0)' };
const RUNTIME_VERSION = '3.22.3';
const PLATFORM_BUILD =
  process.platform === 'darwin' ? `mac-${process.arch.replace('arm64', 'arm64-metal')}` : `linux-${process.arch}`;
const RUNTIME = {
  name: 'llama',
  packages: { 'node-llama-cpp': RUNTIME_VERSION, [`@node-llama-cpp/${PLATFORM_BUILD}`]: RUNTIME_VERSION },
};

/** The model needs a download that the user has not agreed to yet. `what` describes the download. */
export class NotDownloadedError extends UsageError {
  readonly model: string;
  readonly what: string;
  constructor(model: string, what: string) {
    super(`${model} needs a download of ${what}. To agree to that: longrein download ${model}`);
    this.model = model;
    this.what = what;
  }
}

const isGgufPath = (id: string): boolean => /\.gguf$/i.test(id);

export const isLocalModel = (id: string): boolean => /^local(?:\/|$)/i.test(id) || isGgufPath(id);

/**
 * Makes the path of a .gguf file absolute, so that the id means the same from any directory. Other ids are unchanged.
 */
export function resolveLocalModelId(id: string, folder: string): string {
  if (!isGgufPath(id)) return id;
  const path = resolve(folder, id);
  return statOf(path) ? path : resolve(folder, id.replace(/^local\//i, ''));
}

function parseRepository(id: string): string {
  const repository = id.slice('local/'.length) || DEFAULT_MODEL.repository;
  if (/^\w[\w.-]*\/\w[\w.-]*(?::\w+)?$/.test(repository)) return repository;
  throw new UsageError(`The model "${id}" is not local, local/OWNER/REPO, local/OWNER/REPO:QUANT or a .gguf file.`);
}

/** The file that holds the name of the downloaded weights. It is written once the download is complete. */
const pointerFile = (home: string, id: string): string =>
  join(home, 'models', parseRepository(id).toLowerCase(), 'file');

export function findWeights(home: string, id: string): string | undefined {
  if (isGgufPath(id) && !statOf(id)?.isFile()) throw new UsageError(`There is no model at ${id}.`);
  if (isGgufPath(id)) return id;
  const pointer = pointerFile(home, id);
  if (!statOf(pointer)) return undefined;
  const path = join(pointer, '..', readText(pointer));
  return statOf(path) ? path : undefined;
}

/** Describes for the user what still has to be downloaded. Returns an empty string if nothing does. */
export function describeMissingDownloads(home: string, id: string): string {
  const missing: string[] = [];
  if (!findWeights(home, id)) {
    const repository = parseRepository(id);
    const about = repository === DEFAULT_MODEL.repository ? DEFAULT_MODEL.about : '';
    missing.push(`${repository}${about} from Hugging Face`);
  }
  if (!isRuntimeInstalled(home, RUNTIME)) missing.push('node-llama-cpp (90 MB) from npm');
  return missing.join(' and ');
}

/** Returns the path of the weights. Throws a `NotDownloadedError` if they or the runtime are missing. */
export function requireWeights(home: string, id: string): string {
  const missing = describeMissingDownloads(home, id);
  if (missing) throw new NotDownloadedError(id, missing);
  return findWeights(home, id) ?? '';
}

export const importRuntime = (home: string): Promise<LlamaLibrary> =>
  import(pathToFileURL(createRequire(runtimeManifestPath(home, RUNTIME)).resolve('node-llama-cpp')).href);

/** Each line passed to `show` replaces the one before. An interrupted download resumes where it stopped. */
export async function downloadLocalModel(
  home: string,
  id: string,
  env: Env,
  show: (line: string) => void,
): Promise<void> {
  const existingWeights = findWeights(home, id);
  try {
    if (!isRuntimeInstalled(home, RUNTIME)) {
      show('Installing node-llama-cpp…');
      await installRuntime(home, RUNTIME, withoutApiKeys(env));
    }
    if (existingWeights) return;
    show(`Finding ${parseRepository(id)}…`);
    const runtime = await importRuntime(home);
    const path = await runtime.resolveModelFile(`hf:${parseRepository(id)}`, {
      directory: join(pointerFile(home, id), '..'),
      cli: false,
      endpoints: { huggingFace: env.HF_ENDPOINT },
      onProgress: (status: { downloadedSize: number; totalSize: number }) => show(formatProgressBar(status)),
    });
    writeFileAtomic(pointerFile(home, id), basename(path));
  } catch (error) {
    throw new UsageError(
      `${id} could not be fetched: ${lastLine(messageOf(error), 300).replace(/\.$/, '')}. Try again, or name a .gguf file that you have.`,
    );
  }
}

function formatProgressBar({ downloadedSize, totalSize }: { downloadedSize: number; totalSize: number }): string {
  const width = 30;
  const share = Math.min(downloadedSize / totalSize, 1) || 0;
  return `[${'#'.repeat(Math.floor(share * width)).padEnd(width, '.')}] ${Math.floor(share * 100)}% of ${formatBytes(totalSize)}`;
}
