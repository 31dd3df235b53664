// The "Files" row of the run's report: what the run has changed, and which of those changes cannot be undone.
import { join } from 'node:path';
import type { ChangeKind, GitLoss } from '../../core/snapshots.ts';
import type { Json } from '../../util/json.ts';
import { formatNumber, oneLine } from '../../util/text.ts';
import type { UndoState } from './state.ts';

const MAX_NAMED_PATHS = 12;

export function describeGitLoss({ folder, kind, name, commit }: GitLoss): string {
  const place = folder && !folder.startsWith('..') ? ` of ${folder}` : '';
  const ref = `${name.replace(/^refs\/heads\//, 'branch ').replace(/^refs\/tags\//, 'tag ')}${place}`;
  switch (kind) {
    case 'repository':
      return `git's folder ${join(folder, '.git')}`;
    case 'deleted':
      return ref;
    case 'rewound':
      return `commit ${commit.slice(0, 10)} on ${ref}`;
    case 'stash':
      return `the stash "${oneLine(name, 60)}"${place}`;
  }
}

export const formatChange = ({ path, change }: { path: string; change: ChangeKind }): string =>
  change === 'modified' ? path : `${path} (${change})`;

function formatFirstNames(names: string[], total = names.length): string {
  const named = names.slice(0, MAX_NAMED_PATHS);
  return named.join(', ') + (total > named.length ? ` and ${formatNumber(total - named.length)} more` : '');
}

export function buildFilesReport(own: Readonly<UndoState>): { label: string; text: string; value: Json } | undefined {
  const { isFollowed, mayHaveUnsavedChanges, sideEffects } = own;
  if (isFollowed === undefined) return undefined;
  if (!isFollowed) return { label: 'Files', text: 'not followed', value: null };
  const { ignored = [], lost = [], git = [], counts } = sideEffects ?? {};
  const work = Object.entries(own.changes).map(([key, { how }]) => ({ path: key.slice(1), change: how }));
  const parts = [
    work.length > 0 &&
      `${work.length} changed: ${formatFirstNames(work.slice(0, MAX_NAMED_PATHS).map(formatChange), work.length)}`,
    ignored.length > 0 && `Ignored, and changed: ${formatFirstNames(ignored.map(formatChange), counts?.ignored)}`,
    lost.length > 0 &&
      `Changed or deleted, and beyond what a rollback can restore: ${formatFirstNames(lost, counts?.lost)}`,
    git.length > 0 && `Gone from git, until a rollback restores it: ${formatFirstNames(git.map(describeGitLoss))}`,
  ].filter((part) => part !== false);
  const [first = 'none changed', ...rest] = parts;
  if (own.rolledBackTo) rest.push(`You have rolled the files back to ${own.rolledBackTo} since the run stopped.`);
  const value = [...work, ...ignored.map((each) => ({ ...each, isIgnored: true }))].map((each) =>
    lost.includes(each.path) ? { ...each, isLost: true } : each,
  );
  return {
    label: 'Files',
    text: [mayHaveUnsavedChanges ? `${first}, when last looked at` : first, ...rest].join('\n'),
    value,
  };
}
