// The slash commands about the changes to files: `/diff`, `/review` and `/commit`.

import { maskFileText } from '../core/secrets/settings-files.ts';
import { createPathFilter } from '../runs/path-filter.ts';
import { readRun } from '../runs/runs.ts';
import { changesBetween } from '../runs/snapshot-steps.ts';
import { openRunSnapshots } from '../runtime/workspace/open-snapshots.ts';
import { settingsOf } from '../settings/settings.ts';
import { parseSlashCommand } from '../util/slash-command.ts';
import { formatList, formatNumber, pluralize } from '../util/text.ts';
import { formatReadablePatch } from '../workspace/snapshots/patch.ts';
import { patchBlock } from './blocks.ts';
import type { TerminalCommand, TerminalUi } from './contract.ts';

const MAX_DIFF_LINES = 1500;
const MAX_DIFF_CHARS = 150_000;
const MAX_REVIEWED_CHARS = 40_000;

const reviewRequest = (subject: string): string =>
  `Review ${subject ? `this: ${subject}` : 'the uncommitted changes, new files included, or else the commits of this branch.'}
Look for bugs, security faults and missing tests, and read the code around each change. Change no file. List what you find, the worst first, each with its file and line. If you find nothing, say so.`;

const commitRequest = (wishes: string): string =>
  `Commit the uncommitted work. Look at git status, the diff and the latest log first, and write the message in the repository's style. Stage files by name, and leave out secrets and what is unrelated. Do not amend, push or skip hooks.${wishes && `\n${wishes}`}`;

/** The masked patch of each file that the conversation has changed. With `paths`, only of those. */
async function readPatches(ui: TerminalUi, paths: string[] = []): Promise<{ path: string; patch: string }[]> {
  const [app, header] = [ui.app(), ui.conversation.header()];
  if (!header) return [];
  const isChosen = createPathFilter(app, header.folder, paths) ?? (() => true);
  return readRun(app, header, ({ reader, state }) => {
    const snapshots = openRunSnapshots(app, header, reader, settingsOf(state));
    if (!snapshots.list().length) return [];
    return changesBetween(snapshots, state, 0, 'now')
      .filter(({ path }) => isChosen(path))
      .map((change) => ({
        path: change.path,
        patch: app.masker.all(maskFileText(change.path, formatReadablePatch(change, snapshots))),
      }));
  });
}

export const CHANGE_COMMANDS: Record<string, TerminalCommand> = {
  diff: {
    description: 'show what this conversation has changed, in all files or those named',
    async run(ui, rest) {
      const paths = parseSlashCommand(`/diff ${rest}`)?.words.filter((word) => word !== '--') ?? [];
      const patches = await readPatches(
        ui,
        paths.map((path) => path.replace(/^@/, '')),
      );
      if (!patches.length) return paths.length ? 'None of these files has changed.' : 'No file has changed.';
      const whole = patches.map(({ patch }) => patch).join('');
      const shown = whole.slice(0, MAX_DIFF_CHARS).split('\n').slice(0, MAX_DIFF_LINES).join('\n');
      ui.screen.show(patchBlock(shown));
      if (shown === whole) return undefined;
      let end = 0;
      const cut = patches.flatMap(({ path, patch }) => {
        end += patch.length;
        return end > shown.length ? path : [];
      });
      const amount = `${formatNumber(whole.length - shown.length)} more characters in ${pluralize(cut.length, 'file')}`;
      return `Not shown: ${amount}: ${formatList(cut, 20)}.\nName some with /diff PATH, or see all with: longrein diff ${ui.conversation.header()?.id}`;
    },
  },

  review: {
    description: 'have the model review the uncommitted changes, or what you name',
    yieldsToSkill: true,
    async run(ui, subject) {
      const patch = subject ? '' : (await readPatches(ui)).map((each) => each.patch).join('');
      // Outside a repository, nothing else tells the model what has changed.
      if (patch && patch.length <= MAX_REVIEWED_CHARS)
        ui.attachments.push({ label: "this conversation's diff", text: `This conversation has changed:\n${patch}` });
      await ui.send(reviewRequest(subject));
      return undefined;
    },
  },

  commit: {
    description: 'have the model commit the uncommitted work',
    yieldsToSkill: true,
    async run(ui, wishes) {
      await ui.send(commitRequest(wishes));
      return undefined;
    },
  },
};
