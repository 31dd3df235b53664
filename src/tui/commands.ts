// The slash commands that are the terminal's own. Any other goes to the run, where skills and plugins have theirs.
import { UsageError } from '../core/errors.ts';
import type { RunHeader } from '../core/journal.ts';
import { maskFileText } from '../core/secrets/settings-files.ts';
import { count, listed, oneLine, table } from '../core/text.ts';
import { memoryAt } from '../runtime/learning.ts';
import { rollBack } from '../runtime/rollback.ts';
import { findRun, readRun, runsOfFolder } from '../runtime/runs.ts';
import type { RunSettings } from '../runtime/settings.ts';
import { changesBetween } from '../runtime/snapshot-steps.ts';
import { snapshotsOf } from '../runtime/workspace.ts';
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
  run(app: App, rest: string): string | undefined | Promise<string | undefined>;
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
      run: (app, name) => app.changeModel(name || undefined),
    },

    compact: {
      description: 'summarise the conversation so far',
      async run(app) {
        headerOf(app);
        await app.conversation.compact();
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
      run: (app) =>
        readRun(app.site(), headerOf(app), ({ reader, state }) => {
          const snapshots = snapshotsOf(app.site(), headerOf(app), reader, state.settings as RunSettings);
          const changes = changesBetween(snapshots, state, 0, 'now');
          if (!changes.length) return 'No file has changed.';
          app.screen.show(
            patch(changes.map((change) => maskFileText(change.path, patchOf(change, snapshots).toString())).join('')),
          );
          return undefined;
        }),
    },

    undo: {
      description: 'put the files back as they were before the last turn that changed any',
      async run(app) {
        needIdle(app);
        for (let to = app.turns.at(-1); to !== undefined; to = app.turns.at(-1)) {
          const result = await rollBack(app.site(), headerOf(app), { to, afterBreak: true });
          if (result.kind === 'conflict')
            throw new UsageError(
              `Nothing was undone, since you have changed ${listed(result.paths, 5)}. See: longrein rollback --help`,
            );
          app.turns.pop();
          const missed = result.uncovered.length ? ` Not covered: ${listed(result.uncovered, 5)}.` : '';
          if (result.paths.length) return `Put back: ${listed(result.paths, 8)}. The model will be told.${missed}`;
        }
        return 'There is nothing to undo.';
      },
    },

    cost: {
      description: 'show the tokens, the cost and the rest of the report',
      run: (app) =>
        readRun(app.site(), headerOf(app), async ({ state, features, isLive, total }) =>
          reportText(state, features, isLive, await total()),
        ),
    },

    resume: {
      description: 'go back to an earlier conversation or run',
      async run(app, name) {
        needIdle(app);
        const site = app.site();
        const headers = await runsOfFolder(site);
        const items = headers
          .slice(0, name ? 0 : MOST_LISTED)
          .map((header) =>
            readRun(site, header, ({ state: { id, task, steps } }) => [
              { value: id, label: oneLine(task, 56), description: `${id}, ${count(steps, 'step')}` },
            ]).catch(() => []),
          );
        if (!name && !items.length) return 'This folder has no runs.';
        const chosen = name || (await app.screen.choose('Which one?', (await Promise.all(items)).flat()));
        if (chosen) app.switchTo(await findRun(site, chosen));
        return undefined;
      },
    },

    memory: {
      description: 'list what is remembered, or search it',
      async run(app, query) {
        const memory = memoryAt(app.site(), app.settings);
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
      run(app) {
        needIdle(app);
        app.switchTo(undefined);
        return undefined;
      },
    },

    quit: { description: 'leave', run: (app) => void app.quit() },
  }),
);

export async function obey(app: App, command: SlashCommand, rest: string): Promise<void> {
  const text = await command.run(app, rest);
  if (text) app.screen.show(words(text, plain));
}
