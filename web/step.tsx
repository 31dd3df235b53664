// One step: what the model said and did, and the request that it was answering.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { formatDuration } from '../src/util/duration.ts';
import { formatNumber, pluralize } from '../src/util/text.ts';
import type { CallDetail } from '../src/views/outline.ts';
import type { InspectorStep, RunOverview } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';
import { api, exportedRuns, UNSETTLED_STEPS } from './api.ts';
import { Collapsible, ErrorMessage, StatusBadge, Text } from './components.tsx';
import { formatCost } from './format.ts';
import { useLoader, useShortcuts } from './hooks.ts';
import { NoteView } from './notes.tsx';
import { OutputExcerpt, OutputTail } from './output.tsx';
import { FileDiffs } from './patch.tsx';
import { RequestView } from './request.tsx';
import { StepActions } from './step-actions.tsx';

const stepTitle = (step: number): string => (step === 0 ? 'The start' : `Step ${formatNumber(step)}`);

/** With `node`, it shows only what was done for that node of a graph. */
export function StepView({ run, step, node }: { run: RunOverview; step: number; node?: string }): JSX.Element {
  const { id, seq, rows, kind } = run;
  const mayStillChange = step >= rows.length - UNSETTLED_STEPS;
  const { value, error } = useLoader(
    async () => ({ number: step, ...(await api.step(id, step, node)) }),
    [
      step,
      node,
      mayStillChange ? seq : undefined,
      run.isLive,
      run.standing === 'crashed' && JSON.stringify(run.findings.changes),
    ],
  );
  const [showsRequest, setShowsRequest] = useState(false);
  const hasRequest = !exportedRuns && step > 0;
  useShortcuts({ r: () => setShowsRequest(!showsRequest) });
  const { usage, cost, at } = value ?? {};
  return (
    <section class="card step" aria-label="The step">
      <header>
        <h2>{kind === 'run' ? stepTitle(step) : `Log${node ? ` of ${node}` : ''}`}</h2>
        <small>
          {at && new Date(at).toLocaleTimeString()}
          {usage && ` · ${formatNumber(usage.input)} in, ${formatNumber(usage.output)} out`}
          {cost !== undefined && ` · ${formatCost(cost)}`}
        </small>
        {hasRequest && (
          <button
            type="button"
            aria-pressed={showsRequest}
            title="What the model saw (r)"
            onClick={() => setShowsRequest(!showsRequest)}
          >
            Request
          </button>
        )}
        {!exportedRuns && !run.label && <StepActions run={run} step={step} />}
      </header>
      <div class="body" key={value?.number}>
        <ErrorMessage text={error} />
        {hasRequest && showsRequest ? (
          <RequestView id={id} step={step} />
        ) : (
          value && <StepContent run={run} step={value} />
        )}
      </div>
    </section>
  );
}

function StepContent({ run, step }: { run: RunOverview; step: InspectorStep & { number: number } }): JSX.Element {
  const { id, isLive, rows } = run;
  const { number, reasoning, text, calls, files, notes, earlierNotes, pictures } = step;
  const isCurrent = isLive && number === rows.length - 1;
  return (
    <>
      {reasoning && (
        <Collapsible title="Reasoning">
          <Text prose>{reasoning}</Text>
        </Collapsible>
      )}
      {text.trim() && <Text prose>{text}</Text>}
      {calls.map((call) => (
        <CallView key={call.ref} run={run} call={call} pictures={pictures} />
      ))}
      <FileDiffs id={id} step={number} files={files} />
      {earlierNotes > 0 && (
        <p class="aside">{pluralize(earlierNotes, 'earlier line')} left out, which "longrein show --events" lists.</p>
      )}
      {notes.map((note, index) => (
        <NoteView key={`${earlierNotes + index} ${note.text}`} id={id} note={note} isCurrent={isCurrent} />
      ))}
      {!notes.length && !calls.length && !text && !reasoning && <p class="aside">Nothing has happened here.</p>}
      {notes
        .flatMap((note) => (note.kind === 'message' && note.images) || [])
        .map(({ ref }) => pictures[ref] && <img key={ref} src={pictures[ref]} alt="What the user attached" />)}
    </>
  );
}

function callStatus({ status, hasStarted }: CallDetail, { isLive, standing }: RunOverview): string {
  if (status || !hasStarted) return status ?? 'pending';
  if (isLive) return 'running';
  return standing === 'approval' || standing === 'paused' ? 'paused' : 'interrupted';
}

function CallView({
  run,
  call,
  pictures,
}: {
  run: RunOverview;
  call: CallDetail;
  pictures: InspectorStep['pictures'];
}): JSX.Element {
  const { id, isLive } = run;
  const { ref, name, line, input, status, hasStarted, text = '', ms, images = [] } = call;
  // A background job goes on printing after its call has returned.
  const hasUnreportedOutput =
    !exportedRuns && hasStarted && (!status || (name === 'bash' && input.background === true));
  const fields = Object.entries(input).map(
    ([field, value]) => `${field}: ${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  return (
    <div class="call">
      <Collapsible
        title={
          <>
            <code>{printable(line)}</code>
            <small>{ms !== undefined && formatDuration(ms)}</small>
            <StatusBadge status={callStatus(call, run)} />
          </>
        }
      >
        <Text>{[`${ref} ${name}`, ...fields].join('\n')}</Text>
      </Collapsible>
      {text && <OutputExcerpt id={id} outputRef={ref} text={text} />}
      {hasUnreportedOutput && <OutputTail id={id} outputRef={ref} isGrowing={isLive} />}
      {images.map(
        (image) =>
          pictures[image.ref] && <img key={image.ref} src={pictures[image.ref]} alt="What the call returned" />,
      )}
    </div>
  );
}
