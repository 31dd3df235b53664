// A step's changes to files, as a diff that is collapsible by file.
import type { JSX } from 'preact';
import { printable } from '../src/views/terminal.ts';
import { Collapsible } from './components.tsx';

/** A longer diff starts collapsed. */
const MAX_OPEN_LINES = 200;
const LINE_CLASSES: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk' };

export const PatchView = ({ patch }: { patch: string }): JSX.Element => (
  <>
    {patch.split(/^(?=diff --git )/m).map((diff, index) => (
      <FileDiff key={index} diff={diff} />
    ))}
  </>
);

function FileDiff({ diff }: { diff: string }): JSX.Element {
  const [header = '', ...lines] = printable(diff).trimEnd().split('\n');
  const path = header.replace(/.* "?b\//, '');
  const firstHunk = lines.findIndex((line) => line.startsWith('@@'));
  const body = firstHunk < 0 ? lines : lines.slice(firstHunk);
  const countLines = (prefix: string): number => body.filter((line) => line.startsWith(prefix)).length;
  return (
    <div class="call">
      <Collapsible
        open={body.length < MAX_OPEN_LINES}
        title={
          <>
            <code>{path}</code>
            <span class="added">+{countLines('+')}</span>
            <span class="removed">−{countLines('-')}</span>
          </>
        }
      >
        <pre class="patch">
          {body.map((line, index) => (
            <span key={index} class={LINE_CLASSES[line.charAt(0)]}>
              {line}
            </span>
          ))}
        </pre>
      </Collapsible>
    </div>
  );
}
