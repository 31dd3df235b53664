// Runs ripgrep with the same choice of files everywhere: hidden files are searched, ignored files and .git are not.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { codeOf } from '../../util/errors.ts';
import { ignoreFlags } from './ignore-scope.ts';

const BASE_ARGS = ['--no-config', '--hidden', '--no-messages', '--glob', '!.git'];

export interface RipgrepOptions {
  folder: string;
  /** The workspace's root, if that is not `folder`. */
  root?: string;
  /** The character that ends each record of the output. */
  separator: '\0' | '\n';
  signal?: AbortSignal;
  /** Text for ripgrep's stdin. `args` must then name the paths to search. */
  input?: string;
}

/**
 * Yields the records as they arrive. Leaving the loop ends the search. If ripgrep fails, its error message is thrown.
 */
export async function* ripgrep(
  args: string[],
  { folder, root = folder, separator, signal, input }: RipgrepOptions,
): AsyncGenerator<string> {
  const { rgPath } = await import('@vscode/ripgrep');
  // Detached, because a closing terminal signals the whole process group, and the run may outlive the terminal.
  const options = { cwd: folder, signal, detached: true };
  const allArgs = [...BASE_ARGS, ...ignoreFlags(folder, root), ...args];
  // With a pipe for its stdin and no path, ripgrep would search the pipe.
  const child =
    input === undefined
      ? spawn(rgPath, allArgs, { ...options, stdio: ['ignore', 'pipe', 'pipe'] })
      : spawn(rgPath, allArgs, options);
  child.stdin?.on('error', () => {}).end(input);
  const closed = once(child, 'close');
  closed.catch(() => {});
  let stderr = '';
  child.stderr.on('data', (chunk) => {
    stderr = (stderr + chunk).slice(0, 2000);
  });
  try {
    let partial = '';
    for await (const chunk of child.stdout.setEncoding('utf8')) {
      const records: string[] = (partial + chunk).split(separator);
      partial = records.pop() ?? '';
      yield* records;
    }
    const [code] = await closed;
    if (code === 2 && stderr) throw new Error(stderr.trim().replace(/^rg: /, ''));
  } catch (error) {
    throw codeOf(error) === 'ENOENT' ? new Error(`ripgrep could not be started in ${folder}.`) : error;
  } finally {
    child.kill();
  }
}

/** Yields paths relative to `folder`, in no particular order. */
export const listFilesWithRipgrep = (
  folder: string,
  args: string[] = [],
  signal?: AbortSignal,
  root?: string,
): AsyncGenerator<string> => ripgrep(['--files', '--null', ...args], { folder, root, separator: '\0', signal });
