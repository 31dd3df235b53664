// Changes to files, as a diff that is collapsible by file. What is not shown at once is always named, and can be opened.
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { formatNumber } from '../src/util/text.ts';
import type { FileDiff } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';
import { api } from './api.ts';
import { ErrorMessage, Paged } from './components.tsx';
import { useLoader } from './hooks.ts';

/** A longer diff starts collapsed, and so do all of a longer list. */
const MAX_OPEN_FILES = 20;
const MAX_OPEN_LINES = 200;
const FILES_PER_PAGE = 200;
const LINES_PER_PAGE = 5000;
const LINE_CLASSES: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk' };

/** The lines of a patch, without the header if there is more than that. */
function bodyOf(patch: string): string[] {
  const lines = printable(patch).replace(/\n$/, '').split('\n');
  const firstHunk = lines.findIndex((line) => line.startsWith('@@'));
  return firstHunk < 0 ? lines.filter((line) => !line.startsWith('diff --git ')) : lines.slice(firstHunk);
}

export function PatchLines({ patch }: { patch: string }): JSX.Element {
  const lines = useMemo(() => bodyOf(patch), [patch]);
  return (
    <pre class="patch">
      <Paged items={lines} pageSize={LINES_PER_PAGE} noun="line">
        {(line, index) => (
          <span key={index} class={LINE_CLASSES[line.charAt(0)]}>
            {line}
          </span>
        )}
      </Paged>
    </pre>
  );
}

/** Without `step`, the files are those of the whole run. */
export const FileDiffs = ({ id, step, files }: { id: string; step?: number; files: FileDiff[] }): JSX.Element => (
  <Paged items={files} pageSize={FILES_PER_PAGE} noun="file">
    {(file) => (
      <FileDiffView key={file.path} id={id} step={step} file={file} mayOpen={files.length <= MAX_OPEN_FILES} />
    )}
  </Paged>
);

function FileDiffView({
  id,
  step,
  file,
  mayOpen,
}: {
  id: string;
  step?: number;
  file: FileDiff;
  mayOpen: boolean;
}): JSX.Element {
  const { path, change } = file;
  const [isOpen, setOpen] = useState(
    () => mayOpen && file.patch !== undefined && bodyOf(file.patch).length < MAX_OPEN_LINES,
  );
  const isWanted = isOpen && file.patch === undefined;
  const { value: loaded, error } = useLoader(
    async () => (isWanted ? api.diff(id, path, step) : undefined),
    [isWanted, file],
  );
  const patch = file.patch ?? loaded?.patch;
  const body = useMemo(() => bodyOf(patch ?? ''), [patch]);
  const countLines = (prefix: string): string => formatNumber(body.filter((line) => line.startsWith(prefix)).length);
  return (
    <details class="call" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <code>{printable(path)}</code>
        {change !== 'modified' && <small>{change}</small>}
        {patch === undefined ? (
          <small>open to load</small>
        ) : (
          <>
            <span class="added">+{countLines('+')}</span>
            <span class="removed">−{countLines('-')}</span>
          </>
        )}
      </summary>
      <ErrorMessage text={error} />
      {isOpen && patch !== undefined && <PatchLines patch={patch} />}
    </details>
  );
}
