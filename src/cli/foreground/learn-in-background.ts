// Drawing the lessons of a finished run without making the user wait.

import { spawn } from 'node:child_process';
import { printStderr } from '../output.ts';

/** Starts `longrein memory learn` detached. That process cannot linger, since its one request has a timeout. */
export function learnInBackground(run: string): void {
  printStderr('Lessons are being drawn from the run in the background. --lessons 0 turns that off.');
  spawn(process.execPath, [process.argv[1] ?? '', 'memory', 'learn', run], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}
