// The command line, and the exit code for what its commands throw.
import { CommanderError } from 'commander';
import { config } from 'zod';
import { messageOf, StorageError, UsageError } from '../util/errors.ts';
import { say } from './output.ts';
import { programFor } from './program.ts';

// Most schemas check one value or a few, which is less work than compiling them.
config({ jitless: true });

async function main(words: string[]): Promise<void> {
  const [first = '--'] = words;
  const isChat =
    first.startsWith('--') && !['--help', '--version'].includes(first) && (process.stdin.isTTY || words.length > 0);
  const all = isChat ? ['chat', ...words] : words;
  await (await programFor(all[0])).parseAsync(all, { from: 'user' });
}

main(process.argv.slice(2)).catch((error) => {
  if (error instanceof CommanderError) process.exitCode = error.exitCode && 2;
  else {
    const isExpected = error instanceof UsageError || error instanceof StorageError;
    say(`longrein: ${isExpected || !(error instanceof Error) ? messageOf(error) : error.stack}`);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
});
