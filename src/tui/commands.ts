// The slash commands that are the terminal's own. Any other goes to the run, where skills and plugins have theirs.

import type { RunHeader } from '../core/journal.ts';
import { maskFileText } from '../core/secrets/settings-files.ts';
import { memoryAt } from '../runs/learning.ts';
import { rollBack } from '../runs/rollback.ts';
import { findRun, readRun, runsOfFolder } from '../runs/runs.ts';
import { changesBetween } from '../runs/snapshot-steps.ts';
import { openRunSnapshots } from '../runtime/workspace/open-snapshots.ts';
import { settingsOf } from '../settings/settings.ts';
import { UsageError } from '../util/errors.ts';
import { count, listed, oneLine, table } from '../util/text.ts';
import { reportText } from '../views/report.ts';
import { patchOf } from '../workspace/snapshots/patch.ts';
import type { App } from './app.ts';
import { block, patch, words } from './blocks.ts';
import { planLines } from './status.ts';

const KEYS = [
  ['Enter', 'send; during work, steer'],
  ['Ctrl-J', 'a new line; so is \\ and Enter'],
  ['Esc', 'interrupt, and keep the conversation'],
  ['Up, Down', 'earlier messages'],
  ['@', 'name a file'],
  ['Ctrl-O', "unfold or fold the calls' output"],
  ['Ctrl-D', 'leave'],
];
const MOST_LISTED = 30;

const plain = (text: string): string => text;

function headerOf({ conversation }: App): RunHeader {
  const header = conversation.header();
  if (!header) throw new UsageError('Nothing has happened yet.');
  return header;
}

function needIdle({ conversation }: App): void {
  if (conversation.isAtWork()) throw new UsageError('Wait for the turn to end, or interrupt it with Esc.');
}

interface SlashCommand {
  description: string;
  /** What it returns is shown. */
  run(ui: App, rest: string): string | undefined | Promise<string | undefined>;
}

export const COMMANDS: Map<string, SlashCommand> = new Map(
  Object.entries<SlashCommand>({
    help: {
      description: 'these commands, and the keys',
      run: ({ skills }) =>
        table([
          ...[...COMMANDS, ...skills]
            .slice(0, MOST_LISTED)
            .map(([name, { description }]) => [`/${name}`, oneLine(description, 70)]),
          ['', ''],
          ...KEYS,
        ]),
    },

    model: {
      description: 'change the model: PROVIDER/NAME, or choose',
      run: (ui, name) => ui.changeModel(name || undefined),
    },

    compact: {
      description: 'summarise the conversation so far',
      async run(ui) {
        headerOf(ui);
        await ui.conversation.compact();
        return 'It will be summarised before the next step.';
      },
    },

    plan: {
      description: "show the model's plan",
      run({ screen }) {
        const lines = planLines(screen.status.state, Infinity);
        screen.show(block(() => lines));
        return lines.length ? undefined : 'There is no plan. Ask for one.';
      },
    },

    diff: {
      description: 'show what this conversation has changed',
      run: (ui) =>
        readRun(ui.app(), headerOf(ui), ({ reader, state }) => {
          const snapshots = openRunSnapshots(ui.app(), headerOf(ui), reader, settingsOf(state));
          const changes = changesBetween(snapshots, state, 0, 'now');
          if (!changes.length) return 'No file has changed.';
          ui.screen.show(
            patch(changes.map((change) => maskFileText(change.path, patchOf(change, snapshots).toString())).join('')),
          );
          return undefined;
        }),
    },

    undo: {
      description: 'put the files back as they were before the last turn that changed any',
      async run(ui) {
        needIdle(ui);
        for (let to = ui.turns.at(-1); to !== undefined; to = ui.turns.at(-1)) {
          const result = await rollBack(ui.app(), headerOf(ui), { to, afterBreak: true });
          if (result.kind === 'conflict')
            throw new UsageError(
              `Nothing was undone, since you have changed ${listed(result.paths, 5)}. See: longrein rollback --help`,
            );
          ui.turns.pop();
          const missed = result.uncovered.length ? ` Not covered: ${listed(result.uncovered, 5)}.` : '';
          if (result.paths.length) return `Put back: ${listed(result.paths, 8)}. The model will be told.${missed}`;
        }
        return 'There is nothing to undo.';
      },
    },

    cost: {
      description: 'show the tokens, the cost and the rest of the report',
      run: (ui) =>
        readRun(ui.app(), headerOf(ui), async ({ state, features, isLive, total }) =>
          reportText(state, features, isLive, await total()),
        ),
    },

    resume: {
      description: 'go back to an earlier conversation or run',
      async run(ui, name) {
        needIdle(ui);
        const app = ui.app();
        const headers = await runsOfFolder(app);
        const items = headers
          .slice(0, name ? 0 : MOST_LISTED)
          .map((header) =>
            readRun(app, header, ({ state: { id, task, steps } }) => [
              { value: id, label: oneLine(task, 56), description: `${id}, ${count(steps, 'step')}` },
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
        const memory = memoryAt(ui.app(), ui.settings);
        try {
          const { hits } = await memory.search({ query, limit: MOST_LISTED });
          return (
            table(hits.map(({ path, title }) => [path, oneLine(title, 70)])) ||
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
        needIdle(ui);
        ui.switchTo(undefined);
        return undefined;
      },
    },

    quit: { description: 'leave', run: (ui) => void ui.quit() },
  }),
);

export async function obey(ui: App, command: SlashCommand, rest: string): Promise<void> {
  const text = await command.run(ui, rest);
  if (text) ui.screen.show(words(text, plain));
}
