// The slash commands of the terminal UI. Any other command is sent to the run, where skills and plugins define theirs.

import type { RunHeader } from '../core/journal.ts';
import { openAppMemory } from '../runs/learning.ts';
import { rollBack } from '../runs/rollback.ts';
import { findRun, listRunsInFolder, readRun } from '../runs/runs.ts';
import { UsageError } from '../util/errors.ts';
import { formatList, formatTable, oneLine, pluralize } from '../util/text.ts';
import { formatReport } from '../views/report.ts';
import { cachedBlock, textBlock } from './blocks.ts';
import { CHANGE_COMMANDS } from './change-commands.ts';
import type { TerminalCommand, TerminalUi } from './contract.ts';
import { SETTING_COMMANDS } from './setting-commands.ts';
import { planLines } from './status.ts';

const KEY_HELP = [
  ['Enter', 'send; during work, steer'],
  ['Ctrl-J', 'a new line; so is \\ and Enter'],
  ['Esc', 'interrupt, and keep the conversation'],
  ['Up, Down', 'earlier messages'],
  ['@', 'attach a file; so does a dropped or pasted path'],
  ['!', 'run a command yourself, and show the model its output'],
  ['Ctrl-O', "unfold or fold the calls' output"],
  ['Ctrl-D', 'leave'],
];
const MAX_LISTED_ITEMS = 30;

const unstyled = (text: string): string => text;

function requireRun({ conversation }: TerminalUi): RunHeader {
  const header = conversation.header();
  if (!header) throw new UsageError('Nothing has happened yet.');
  return header;
}

function requireIdle({ conversation, userCommand }: TerminalUi): void {
  if (conversation.isBusy() || userCommand) throw new UsageError('Wait for the turn to end, or interrupt it with Esc.');
}

export const COMMANDS: Map<string, TerminalCommand> = new Map(
  Object.entries<TerminalCommand>({
    help: {
      description: 'these commands, and the keys',
      run: ({ skills }) =>
        formatTable([
          ...[...COMMANDS, ...skills]
            .slice(0, MAX_LISTED_ITEMS)
            .map(([name, { description }]) => [`/${name}`, oneLine(description, 70)]),
          ['', ''],
          ...KEY_HELP,
        ]),
    },

    model: {
      description: 'change the model: PROVIDER/NAME, or choose',
      run: (ui, name) => ui.changeModel(name || undefined),
    },

    ...SETTING_COMMANDS,

    compact: {
      description: 'summarise the conversation so far',
      async run(ui) {
        requireRun(ui); // Throws if there is no run yet.
        await ui.conversation.compact();
        return 'It will be summarised before the next step.';
      },
    },

    plan: {
      description: "show the model's plan",
      run({ screen }) {
        const lines = planLines(screen.status.state, Infinity);
        screen.show(cachedBlock(() => lines));
        return lines.length ? undefined : 'There is no plan. Ask for one.';
      },
    },

    ...CHANGE_COMMANDS,

    undo: {
      description: 'put the files back as they were before the last turn that changed any',
      async run(ui) {
        requireIdle(ui);
        for (let to = ui.turnStarts.at(-1); to !== undefined; to = ui.turnStarts.at(-1)) {
          const result = await rollBack(ui.app(), requireRun(ui), { to, afterBreak: true, keepsJobs: true });
          if (result.kind === 'conflict')
            throw new UsageError(
              `Nothing was undone, since you have changed ${formatList(result.paths, 5)}. See: longrein rollback --help`,
            );
          ui.turnStarts.pop();
          const missed = result.uncovered.length ? ` Not covered: ${formatList(result.uncovered, 5)}.` : '';
          if (result.paths.length) return `Restored: ${formatList(result.paths, 8)}. The model will be told.${missed}`;
        }
        return 'There is nothing to undo.';
      },
    },

    cost: {
      description: 'show the tokens, the cost and the rest of the report',
      run: (ui) =>
        readRun(ui.app(), requireRun(ui), async ({ state, features, isLive, total }) =>
          formatReport(state, features, isLive, await total()),
        ),
    },

    resume: {
      description: 'go back to an earlier conversation or run',
      async run(ui, name) {
        requireIdle(ui);
        const app = ui.app();
        const headers = await listRunsInFolder(app);
        const items = headers
          .slice(0, name ? 0 : MAX_LISTED_ITEMS)
          .map((header) =>
            readRun(app, header, ({ state: { id, task, steps } }) => [
              { value: id, label: oneLine(task, 56), description: `${id}, ${pluralize(steps, 'step')}` },
            ]).catch(() => []),
          );
        if (!name && !items.length) return 'This folder has no runs.';
        const chosen = name || (await ui.screen.choose('Which one?', (await Promise.all(items)).flat()));
        if (chosen) ui.switchTo(await findRun(app, chosen));
        return undefined;
      },
    },

    memory: {
      description: 'list what is remembered, or search it',
      async run(ui, query) {
        const memory = openAppMemory(ui.app(), ui.settings);
        try {
          const { hits } = await memory.search({ query, limit: MAX_LISTED_ITEMS });
          return (
            formatTable(hits.map(({ path, title }) => [path, oneLine(title, 70)])) ||
            'Nothing is remembered. Say what should be.'
          );
        } finally {
          memory.close();
        }
      },
    },

    new: {
      description: 'start a new conversation',
      run(ui) {
        requireIdle(ui);
        ui.switchTo(undefined);
        return undefined;
      },
    },

    quit: {
      description: 'leave',
      run(ui) {
        ui.quit();
        return undefined;
      },
    },
  }),
);

export async function runSlashCommand(ui: TerminalUi, command: TerminalCommand, rest: string): Promise<void> {
  const text = await command.run(ui, rest);
  if (text) ui.screen.show(textBlock(text, unstyled));
}
