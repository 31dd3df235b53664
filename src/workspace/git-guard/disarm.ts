// Deciding what a control file that the run has written must become, so that git executes nothing that the run chose.
import { dirname } from 'node:path';
import { pathFrom, realPathAt } from './byte-paths.ts';
import { type GitConfigEntry, parseConfig } from './config-file.ts';
import { type ControlFile, readGitPointer } from './control-files.ts';
import { isHarmless } from './harmless-settings.ts';

/** A control file at one moment. */
export interface ControlFileVersion {
  /** A byte string: the file's content or the link's target. Absent if it could not be read. */
  content?: string;
  isLink: boolean;
  mode: number;
}

export interface DisarmPlan {
  /** For the report: the names of the settings, or the kind of file. */
  removed: string;
  /** Absent if the file is to be deleted. */
  replacement?: ControlFileVersion;
}

/** Returns undefined if the file may stay as it is. `before` is its last accepted version. */
export function disarm(
  file: ControlFile,
  now: ControlFileVersion,
  before: ControlFileVersion | undefined,
  isWritable: (path: string) => boolean,
): DisarmPlan | undefined {
  const revertWholeFile: DisarmPlan = {
    removed: file.kind,
    replacement: before?.content === undefined ? undefined : before,
  };
  if (now.isLink || now.content === undefined) return revertWholeFile;
  const earlier = before?.isLink ? '' : (before?.content ?? '');
  const withContent = (content: string): ControlFileVersion => ({ ...now, content });

  switch (file.kind) {
    case 'hook':
    case 'hooks folder':
      return revertWholeFile;
    case 'commondir':
      // Only a new linked worktree's may stay. It is at COMMON/worktrees/NAME/commondir, and points to COMMON.
      return !before && readGitPointer(file.path) === dirname(dirname(dirname(file.path)))
        ? undefined
        : revertWholeFile;
    case 'rebase todo': {
      const usersLines = new Set(earlier.split('\n'));
      const lines = now.content.split('\n');
      const kept = lines.filter((line) => !/^\s*(?:exec|x)\s/.test(line) || usersLines.has(line));
      if (kept.length === lines.length) return undefined;
      return { removed: 'exec lines', replacement: withContent(kept.join('\n')) };
    }
    case 'config': {
      const entries = parseConfig(now.content);
      if (!entries) return revertWholeFile;
      const usersEntries = parseConfig(earlier) ?? [];
      const isInReach = (path: string): boolean => isWritable(realPathAt(pathFrom(dirname(file.path), path)) ?? '');
      const dangerous = entries.filter((entry) => !hasEntry(usersEntries, entry) && !isHarmless(entry, isInReach));
      if (!dangerous.length) return undefined;
      const keys = [...new Set(dangerous.map(({ key }) => key))];
      const overwritten = usersEntries.filter((entry) => keys.includes(entry.key) && !hasEntry(entries, entry));
      const restored = overwritten.map(({ header, start, end }) => `\n${header}\n\t${earlier.slice(start, end)}\n`);
      return {
        removed: keys.join(', '),
        replacement: withContent(removeEntries(now.content, dangerous) + restored.join('')),
      };
    }
  }
}

const hasEntry = (entries: GitConfigEntry[], { key, value }: GitConfigEntry): boolean =>
  entries.some((other) => other.key === key && other.value === value);

/** Cuts the entries out of the text, and with them any line that held nothing else. */
function removeEntries(text: string, entries: GitConfigEntry[]): string {
  let kept = '';
  let at = 0;
  for (const { start, end } of entries) {
    const lineStart = text.lastIndexOf('\n', start) + 1;
    const [lineEnd] = /^\r?\n/.exec(text.slice(end, end + 2)) ?? [];
    const isAlone = lineEnd !== undefined && /^[ \t]*$/.test(text.slice(lineStart, start));
    kept += text.slice(at, isAlone ? lineStart : start);
    at = isAlone ? end + lineEnd.length : end;
  }
  return kept + text.slice(at);
}
