// Where a local model and its runtime are kept, and fetching them. Nothing is fetched without the user's consent.
import { createRequire } from 'node:module';
import { basename, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { readText, writeWhole } from '../../formats/user-files.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { statOf } from '../../util/paths.ts';
import { lastLine, size } from '../../util/text.ts';
import { install, isInstalled, manifestOf } from '../../workspace/files/packages.ts';
import { type Env, withoutKeys } from '../providers.ts';
import type { Llama } from './llama.ts';

const DEFAULT = { repository: 'Qwen/Qwen3-4B-GGUF', about: ' (2.5 GB, Apache 2.0)' };
const VERSION = '3.22.3';
const BUILD =
  process.platform === 'darwin' ? `mac-${process.arch.replace('arm64', 'arm64-metal')}` : `linux-${process.arch}`;
const RUNTIME = { name: 'llama', packages: { 'node-llama-cpp': VERSION, [`@node-llama-cpp/${BUILD}`]: VERSION } };

/** The model can be had, if the user agrees to `what`. */
export class NotDownloadedError extends UsageError {
  readonly model: string;
  readonly what: string;
  constructor(model: string, what: string) {
    super(`${model} needs a download of ${what}. To agree to that: longrein download ${model}`);
    this.model = model;
    this.what = what;
  }
}

const isFile = (id: string): boolean => /\.gguf$/i.test(id);

export const isLocal = (id: string): boolean => /^local(?:\/|$)/i.test(id) || isFile(id);

/** An id that means the same model from any folder. */
export const anchored = (id: string, folder: string): string =>
  isFile(id) ? resolve(folder, statOf(resolve(folder, id)) ? id : id.replace(/^local\//i, '')) : id;

function repositoryOf(id: string): string {
  const repository = id.slice('local/'.length) || DEFAULT.repository;
  if (/^\w[\w.-]*\/\w[\w.-]*(?::\w+)?$/.test(repository)) return repository;
  throw new UsageError(`The model "${id}" is not local, local/OWNER/REPO, local/OWNER/REPO:QUANT or a .gguf file.`);
}

const receiptOf = (home: string, id: string): string => join(home, 'models', repositoryOf(id).toLowerCase(), 'file');

function weightsOf(home: string, id: string): string | undefined {
  if (isFile(id) && !statOf(id)?.isFile()) throw new UsageError(`There is no model at ${id}.`);
  if (isFile(id)) return id;
  const receipt = receiptOf(home, id);
  const path = statOf(receipt) && join(receipt, '..', readText(receipt));
  return path && statOf(path) ? path : undefined;
}

/** What is still to be fetched, in words. Empty if nothing is. */
export function missingFor(home: string, id: string): string {
  const about = (repository: string): string =>
    repository === DEFAULT.repository ? repository + DEFAULT.about : repository;
  return [
    !weightsOf(home, id) && `${about(repositoryOf(id))} from Hugging Face`,
    !isInstalled(home, RUNTIME) && 'node-llama-cpp (90 MB) from npm',
  ]
    .filter(Boolean)
    .join(' and ');
}

export function readyWeights(home: string, id: string): string {
  const missing = missingFor(home, id);
  if (missing) throw new NotDownloadedError(id, missing);
  return weightsOf(home, id) ?? '';
}

export const runtimeIn = (home: string): Promise<Llama> =>
  import(pathToFileURL(createRequire(manifestOf(home, RUNTIME)).resolve('node-llama-cpp')).href);

/** `show` gets a line that replaces the one before. A download that was cut short goes on where it was. */
export async function download(home: string, id: string, env: Env, show: (line: string) => void): Promise<void> {
  const isThere = weightsOf(home, id);
  try {
    if (!isInstalled(home, RUNTIME)) {
      show('Installing node-llama-cpp…');
      await install(home, RUNTIME, withoutKeys(env));
    }
    if (isThere) return;
    show(`Finding ${repositoryOf(id)}…`);
    const path = await (await runtimeIn(home)).resolveModelFile(`hf:${repositoryOf(id)}`, {
      directory: join(receiptOf(home, id), '..'),
      cli: false,
      endpoints: { huggingFace: env.HF_ENDPOINT },
      onProgress: (status: { downloadedSize: number; totalSize: number }) => show(barOf(status)),
    });
    writeWhole(receiptOf(home, id), basename(path));
  } catch (error) {
    throw new UsageError(
      `${id} could not be fetched: ${lastLine(messageOf(error), 300).replace(/\.$/, '')}. Try again, or name a .gguf file that you have.`,
    );
  }
}

function barOf({ downloadedSize: done, totalSize: all }: { downloadedSize: number; totalSize: number }): string {
  const [share, width] = [Math.min(done / all, 1) || 0, 30];
  return `[${'#'.repeat(Math.floor(share * width)).padEnd(width, '.')}] ${Math.floor(share * 100)}% of ${size(all)}`;
}
