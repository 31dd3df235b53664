// One step: what the model said and did, and the request that it was answering.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Message } from '../src/core/model.ts';
import { formatDuration } from '../src/util/duration.ts';
import { count, grouped, oneLine } from '../src/util/text.ts';
import type { CallDetail, Note } from '../src/views/outline.ts';
import type { Overview, Step } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';
import { StepActions } from './actions.tsx';
import { api, exported, useLoaded } from './api.ts';
import { Badge, Fold, linkTo, money, Problem, Text, useKeys } from './parts.tsx';

export function StepView({ run, step }: { run: Overview; step: number }): JSX.Element {
  const { id, seq, rows, kind } = run;
  const { value, error } = useLoaded(
    async () => ({ number: step, ...(await api.step(id, step)) }),
    [step, step >= rows.length - 3 && seq],
  );
  const [wantsRequest, setWantsRequest] = useState(false);
  const hasRequest = !exported && step > 0;
  useKeys({ r: () => setWantsRequest(!wantsRequest) });
  const { usage, cost, at } = value ?? {};
  return (
    <section class="card step" aria-label="The step">
      <header>
        <h2>{kind !== 'run' ? 'Log' : step ? `Step ${grouped(step)}` : 'The start'}</h2>
        <small>
          {at && new Date(at).toLocaleTimeString()}
          {usage && ` · ${grouped(usage.input)} in, ${grouped(usage.output)} out`}
          {cost !== undefined && ` · ${money(cost)}`}
        </small>
        {hasRequest && (
          <button
            type="button"
            aria-pressed={wantsRequest}
            title="What the model saw (r)"
            onClick={() => setWantsRequest(!wantsRequest)}
          >
            Request
          </button>
        )}
        {!exported && !run.label && <StepActions run={run} step={step} />}
      </header>
      <div class="body" key={value?.number}>
        <Problem text={error} />
        {hasRequest && wantsRequest ? <Request id={id} step={step} /> : value && <Happenings id={id} step={value} />}
      </div>
    </section>
  );
}

const Happenings = ({ id, step }: { id: string; step: Step }): JSX.Element => (
  <>
    {step.reasoning && (
      <Fold title="Reasoning">
        <Text prose>{step.reasoning}</Text>
      </Fold>
    )}
    {step.text.trim() && <Text prose>{step.text}</Text>}
    {step.calls.map((call) => (
      <Call key={call.ref} id={id} call={call} pictures={step.pictures} />
    ))}
    {step.patch && <Patch patch={step.patch} />}
    {step.notes.map((note, index) => (
      <NoteView key={index} id={id} note={note} />
    ))}
  </>
);

function Call({ id, call, pictures }: { id: string; call: CallDetail; pictures: Step['pictures'] }): JSX.Element {
  const { ref, line, input, status, text = '', ms, images = [] } = call;
  const [whole, setWhole] = useState<string>();
  const fields = Object.entries(input).map(
    ([name, value]) => `${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  return (
    <div class="call">
      <Fold
        title={
          <>
            <code>{printable(line)}</code>
            <small>{ms !== undefined && formatDuration(ms)}</small>
            <Badge standing={status ?? 'pending'} />
          </>
        }
      >
        <Text>{[`${ref} ${call.name}`, ...fields].join('\n')}</Text>
      </Fold>
      {text && <Text>{whole || text}</Text>}
      {images.map(
        (image) =>
          pictures[image.ref] && <img key={image.ref} src={pictures[image.ref]} alt="What the call returned" />,
      )}
      {!exported && whole === undefined && /^\[.* left out/m.test(text) && (
        <button type="button" onClick={() => api.output(id, ref).then(setWhole, () => setWhole(''))}>
          Show the whole output
        </button>
      )}
    </div>
  );
}

const Patch = ({ patch }: { patch: string }): JSX.Element => (
  <>
    {patch.split(/^(?=diff --git )/m).map((file, index) => {
      const [head = '', ...lines] = printable(file).trimEnd().split('\n');
      const body = lines.slice(
        Math.max(
          0,
          lines.findIndex((line) => line.startsWith('@@')),
        ),
      );
      const tally = (sign: string): number => body.filter((line) => line.startsWith(sign)).length;
      return (
        <div class="call" key={index}>
          <Fold
            open={body.length < 200}
            title={
              <>
                <code>{head.replace(/.* "?b\//, '')}</code>
                <span class="added">+{tally('+')}</span>
                <span class="removed">−{tally('-')}</span>
              </>
            }
          >
            <pre class="patch">
              {body.map((line, number) => (
                <span key={number} class={{ '+': 'added', '-': 'removed', '@': 'hunk' }[line[0] ?? '']}>
                  {line}
                </span>
              ))}
            </pre>
          </Fold>
        </div>
      );
    })}
  </>
);

function NoteView({ id, note }: { id: string; note: Note }): JSX.Element {
  if (note.kind === 'compaction') return <Compaction id={id} note={note} />;
  if (note.kind === 'message' && note.from === 'user')
    return (
      <div class="user">
        <Text prose>{note.text}</Text>
      </div>
    );
  if (note.kind === 'message')
    return (
      <Fold title={printable(`Told by ${note.from}: ${oneLine(note.text, 120)}`)}>
        <Text>{note.text}</Text>
      </Fold>
    );
  if (note.output)
    return (
      <Fold title={printable(note.text)}>
        <Text>{note.output}</Text>
      </Fold>
    );
  return (
    <p class="aside">{note.child ? <a href={linkTo(note.child)}>{printable(note.text)}</a> : printable(note.text)}</p>
  );
}

function Compaction({ id, note }: { id: string; note: Note & { kind: 'compaction' } }): JSX.Element {
  const [isWanted, want] = useState(false);
  const { value: removed, error } = useLoaded(
    async () => (isWanted ? api.removed(id, note.seq) : undefined),
    [isWanted],
  );
  return (
    <div class="compaction">
      <p>
        {note.text}{' '}
        {!exported && !isWanted && (
          <button type="button" onClick={() => want(true)}>
            What was removed
          </button>
        )}
      </p>
      <Problem text={error} />
      {note.summary && (
        <Fold title="The summary">
          <Text prose>{note.summary}</Text>
        </Fold>
      )}
      {removed?.map(({ what, before, after }, index) => (
        <Fold
          key={index}
          title={printable(`${what}, ${count(before.length, 'character')} to ${grouped(after?.length ?? 0)}`)}
        >
          <Text>{before}</Text>
          {after && <p class="aside">Now: {printable(after)}</p>}
        </Fold>
      ))}
    </div>
  );
}

const textOf = (message: Message): string =>
  message.role === 'assistant'
    ? message.parts
        .map((part) => (part.type === 'call' ? `${part.name} ${part.arguments}` : part.text))
        .filter(Boolean)
        .join('\n')
    : message.text;

function Request({ id, step }: { id: string; step: number }): JSX.Element {
  const { value, error } = useLoaded(() => api.request(id, step), [step]);
  if (!value) return error ? <Problem text={error} /> : <p class="aside">Building the request again…</p>;
  const { system, tools, messages, model, isExact } = value;
  const news = messages.findLastIndex(({ role }) => role === 'assistant');
  return (
    <>
      <Problem
        text={isExact ? undefined : 'This is not quite what was sent: another version of Longrein built that request.'}
      />
      <p class="aside">
        {printable(`To ${model}: ${count(messages.length, 'message')}${isExact ? ', exactly as they were sent' : ''}.`)}
      </p>
      <Fold title="The system prompt">
        <Text>{system}</Text>
      </Fold>
      <Fold title={count(tools.length, 'tool')}>
        <Text>{JSON.stringify(tools, null, 2)}</Text>
      </Fold>
      {messages.map((message, index) => (
        <Fold
          key={index}
          open={index > news}
          title={
            <>
              <b>{message.role}</b> {printable(oneLine(textOf(message), 120))}
            </>
          }
        >
          <Text>{textOf(message)}</Text>
        </Fold>
      ))}
    </>
  );
}
