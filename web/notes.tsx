// What happened at a step besides the reply and its calls: messages, compactions and other events.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { formatNumber, oneLine, pluralize } from '../src/util/text.ts';
import type { StepNote } from '../src/views/outline.ts';
import { printable } from '../src/views/terminal.ts';
import { api, exportedRuns } from './api.ts';
import { Collapsible, ErrorMessage, Text } from './components.tsx';
import { runHref } from './format.ts';
import { useLoader } from './hooks.ts';
import { OutputExcerpt, OutputTail } from './output.tsx';

/** `isCurrent`: the run is at work on the note's step. */
export function NoteView({ id, note, isCurrent }: { id: string; note: StepNote; isCurrent: boolean }): JSX.Element {
  if (note.kind === 'compaction') return <CompactionNote id={id} note={note} />;
  if (note.kind === 'message' && note.from === 'user')
    return (
      <div class="user">
        <Text prose>{note.text}</Text>
      </div>
    );
  if (note.kind === 'message')
    return (
      <Collapsible title={printable(`Told by ${note.from}: ${oneLine(note.text, 120)}`)}>
        <Text>{note.text}</Text>
      </Collapsible>
    );
  if (note.kind === 'command') {
    const { text, ref, isOver, output = '' } = note;
    const isRunning = isCurrent && !isOver && !exportedRuns;
    if (!output && !isRunning) return <p class="aside">{printable(text)}</p>;
    return (
      <div class="call">
        <Collapsible title={printable(text)} open={isRunning}>
          {isRunning ? (
            <OutputTail id={id} outputRef={ref} isGrowing />
          ) : (
            <OutputExcerpt id={id} outputRef={ref} text={output} />
          )}
        </Collapsible>
      </div>
    );
  }
  return (
    <p class="aside">{note.child ? <a href={runHref(note.child)}>{printable(note.text)}</a> : printable(note.text)}</p>
  );
}

function CompactionNote({ id, note }: { id: string; note: StepNote & { kind: 'compaction' } }): JSX.Element {
  const [showsRemoved, setShowsRemoved] = useState(false);
  const { value: removed, error } = useLoader(
    async () => (showsRemoved ? api.removed(id, note.seq) : undefined),
    [showsRemoved],
  );
  return (
    <div class="compaction">
      <p>
        {note.text}{' '}
        {!exportedRuns && !showsRemoved && (
          <button type="button" onClick={() => setShowsRemoved(true)}>
            What was removed
          </button>
        )}
      </p>
      <ErrorMessage text={error} />
      {note.summary && (
        <Collapsible title="The summary">
          <Text prose>{note.summary}</Text>
        </Collapsible>
      )}
      {removed?.map(({ what, before, after }, index) => (
        <Collapsible
          key={index}
          title={printable(`${what}, ${pluralize(before.length, 'character')} to ${formatNumber(after?.length ?? 0)}`)}
        >
          <Text>{before}</Text>
          {after && <p class="aside">Now: {printable(after)}</p>}
        </Collapsible>
      ))}
    </div>
  );
}
