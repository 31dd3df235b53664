// `download`: fetches a local model. A run that needs one offers the same at the terminal.

import {
  downloadLocalModel,
  isLocalModel,
  NotDownloadedError,
  resolveLocalModelId,
} from '../../models/local/download.ts';
import { dataDirectory } from '../../settings/folders.ts';
import { UsageError } from '../../util/errors.ts';
import { askYesNo, isAtTerminal } from '../input.ts';
import { createProgressLine, printStderr } from '../output.ts';

export async function downloadCommand(model: string): Promise<void> {
  if (!isLocalModel(model))
    throw new UsageError(`${model} is no local model. Name local, local/OWNER/REPO or a .gguf file.`);
  const line = createProgressLine();
  await downloadLocalModel(dataDirectory(process.env), resolveLocalModelId(model, '.'), process.env, line.show).finally(
    line.end,
  );
  printStderr(`It is ready: --model ${model}`);
}

/** Runs `work`. If it fails for want of a local model and the user agrees to the download, it runs again afterwards. */
export async function withModelDownloads<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof NotDownloadedError) || !isAtTerminal()) throw error;
    const question = `${error.model} needs ${error.what}, kept in ${dataDirectory(process.env)}. Download that now?`;
    if (!(await askYesNo(question))) throw error;
    await downloadCommand(error.model);
    return withModelDownloads(work);
  }
}
