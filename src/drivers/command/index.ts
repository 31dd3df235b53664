// A child that is one command, for work that needs a sandbox of its own. Its task is the command, its answer the output.
import { defineDriver } from '../../core/driver.ts';
import { stop } from '../../core/feature.ts';
import { type CommandEnd, describeEnd } from '../../core/workspace.ts';
import { nameOfRoot } from '../../util/paths.ts';
import { quoted } from '../../util/shell.ts';

/** Its parent sets the deadline. */
const LONGEST_MS = 24 * 86_400_000;

export const command = defineDriver<{ hasBegun?: boolean; end?: CommandEnd }>({
  name: 'command',
  features: [],
  messages: 'children',
  initial: {},

  reduce(own, event, { driver }) {
    if (driver !== 'command') return own;
    if (event.type === 'command.started') return { hasBegun: true };
    return event.type === 'command.finished' ? { ...own, end: event.end } : own;
  },

  async work({ own, run, host }) {
    if (own.hasBegun) return stop('cut-short', 'The command was cut short, and is not run twice.');
    const { end, output } = await host.run(`cd ${quoted(nameOfRoot(host.workspace))}\n${run.task}`, {
      timeoutMs: LONGEST_MS,
    });
    return { kind: 'done', answer: output, reason: `The command ended: ${describeEnd(end)}.` };
  },

  report: ({ end }) => end && { label: 'Command', text: describeEnd(end), value: end },
});
