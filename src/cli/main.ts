// The entry of the command line: parses the arguments, runs the command, and turns what it throws into an exit code.
import { CommanderError } from 'commander';
import { config } from 'zod';
import { messageOf, StorageError, UsageError } from '../util/errors.ts';
import { printStderr } from './output.ts';
import { createProgram } from './program.ts';

// Most schemas check one value or a few, which is less work than compiling them.
config({ jitless: true });

/** `longrein` alone at a terminal, and `longrein` with nothing but flags, mean `longrein chat`. */
function impliesChat([first]: string[]): boolean {
  if (first === undefined) return Boolean(process.stdin.isTTY);
  return first.startsWith('--') && first !== '--help' && first !== '--version';
}

async function main(given: string[]): Promise<void> {
  const args = impliesChat(given) ? ['chat', ...given] : given;
  const program = await createProgram(args[0]);
  await program.parseAsync(args, { from: 'user' });
}

function reportError(error: unknown): void {
  if (error instanceof CommanderError) {
    // Commander has printed its own message. It throws after --help and --version too, with the code 0.
    process.exitCode = error.exitCode === 0 ? 0 : 2;
    return;
  }
  const isExpected = error instanceof UsageError || error instanceof StorageError;
  printStderr(`longrein: ${error instanceof Error && !isExpected ? error.stack : messageOf(error)}`);
  process.exitCode = error instanceof UsageError ? 2 : 1;
}

main(process.argv.slice(2)).catch(reportError);
