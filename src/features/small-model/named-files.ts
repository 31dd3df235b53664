// Reads the files that the task names, since a small model would edit them without looking.
import { message, type NewEvent } from '../../core/events.ts';
import type { Host } from '../../core/host.ts';
import { isInside, statOf } from '../../util/paths.ts';
import { resolveHostPath } from '../../workspace/files/workspace-paths.ts';
import { namedFile } from './prompts.ts';

const MAX_SEARCHED_CHARS = 4000;
const MAX_FILES = 3;
const MAX_FILE_BYTES = 4000;

/** Each file goes through `read`, so the run's rules and the masking of secrets apply to it. */
export async function readNamedFiles(task: string, host: Host): Promise<NewEvent[]> {
  // A file in a quoted command, such as a test, is there to be run. Shown its text, the model would rewrite it.
  const prose = task.slice(0, MAX_SEARCHED_CHARS).replace(/`[^`]*`/g, (quoted) => (/\s/.test(quoted) ? ' ' : quoted));
  const words = prose.match(/[\p{L}\p{N}_][\p{L}\p{N}_./-]*/gu) ?? [];
  const paths = [...new Set(words.map((word) => word.replace(/\.$/, '')))].filter((word) => isSmallFile(word, host));
  const events: NewEvent[] = [];
  for (const [index, path] of paths.slice(0, MAX_FILES).entries()) {
    const result = await host.call(`named${index}`, 'read', { path });
    if ((result.status ?? 'ok') !== 'ok' || result.images?.length) continue;
    events.push(...(result.events ?? []), message('file', namedFile(path, result.text)));
  }
  return events;
}

function isSmallFile(word: string, { workspace }: Host): boolean {
  const path = resolveHostPath(workspace, word);
  const stat = isInside(workspace.root, path) ? statOf(path) : undefined;
  return Boolean(stat?.isFile() && stat.size <= MAX_FILE_BYTES);
}
