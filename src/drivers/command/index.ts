// The driver of a child run that executes one command, for work that needs a sandbox of its own. The run's task is the
// command, and its answer is the command's output.

import { defineDriver } from '../../core/driver.ts';
import { stop } from '../../core/feature.ts';
import { type CommandEnd, describeEnd } from '../../core/workspace.ts';
import { shellQuote } from '../../util/shell.ts';
import { displayRoot } from '../../workspace/files/workspace-paths.ts';

/** In effect no limit, since the parent run sets the deadline. */
const MAX_COMMAND_MS = 24 * 86_400_000;

interface CommandDriverState {
  hasStarted?: boolean;
  end?: CommandEnd;
}

export const command = defineDriver<CommandDriverState>({
  name: 'command',
  features: [],
  // It reads no messages, so it must not be sent back to work.
  messages: 'children',
  initial: {},

  reduce(own, event, { driver }) {
    if (driver !== 'command') return own;
    if (event.type === 'command.started') return { hasStarted: true };
    return event.type === 'command.finished' ? { ...own, end: event.end } : own;
  },

  async work({ own, run, host }) {
    if (own.hasStarted) return stop('cut-short', 'The command was cut short, and is not run twice.');
    const { end, output } = await host.run(`cd ${shellQuote(displayRoot(host.workspace))}\n${run.task}`, {
      timeoutMs: MAX_COMMAND_MS,
    });
    return { kind: 'done', answer: output, reason: `The command ended: ${describeEnd(end)}.` };
  },

  report({ end }) {
    if (!end) return undefined;
    return { label: 'Command', text: describeEnd(end), value: end };
  },
});
