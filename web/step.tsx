// One step: what the model said and did, and the request that it was answering.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { formatDuration } from '../src/util/duration.ts';
import { formatNumber } from '../src/util/text.ts';
import type { CallDetail } from '../src/views/outline.ts';
import type { InspectorStep, RunOverview } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';
import { api, exportedRuns, UNSETTLED_STEPS } from './api.ts';
import { Collapsible, ErrorMessage, StatusBadge, Text } from './components.tsx';
import { formatCost } from './format.ts';
import { useLoader, useShortcuts } from './hooks.ts';
import { NoteView } from './notes.tsx';
import { PatchView } from './patch.tsx';
import { RequestView } from './request.tsx';
import { StepActions } from './step-actions.tsx';

const stepTitle = (step: number): string => (step === 0 ? 'The start' : `Step ${formatNumber(step)}`);

export function StepView({ run, step }: { run: RunOverview; step: number }): JSX.Element {
  const { id, seq, rows, kind } = run;
  const mayStillChange = step >= rows.length - UNSETTLED_STEPS;
  const { value, error } = useLoader(
    async () => ({ number: step, ...(await api.step(id, step)) }),
    [step, mayStillChange ? seq : undefined],
  );
  const [showsRequest, setShowsRequest] = useState(false);
  const hasRequest = !exportedRuns && step > 0;
  useShortcuts({ r: () => setShowsRequest(!showsRequest) });
  const { usage, cost, at } = value ?? {};
  return (
    <section class="card step" aria-label="The step">
      <header>
        <h2>{kind === 'run' ? stepTitle(step) : 'Log'}</h2>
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
          value && <StepContent id={id} step={value} />
        )}
      </div>
    </section>
  );
}

const StepContent = ({ id, step }: { id: string; step: InspectorStep }): JSX.Element => (
  <>
    {step.reasoning && (
      <Collapsible title="Reasoning">
        <Text prose>{step.reasoning}</Text>
      </Collapsible>
    )}
    {step.text.trim() && <Text prose>{step.text}</Text>}
    {step.calls.map((call) => (
      <CallView key={call.ref} id={id} call={call} pictures={step.pictures} />
    ))}
    {step.patch && <PatchView patch={step.patch} />}
    {step.notes.map((note, index) => (
      <NoteView key={index} id={id} note={note} />
    ))}
    {step.notes
      .flatMap((note) => (note.kind === 'message' && note.images) || [])
      .map(({ ref }) => step.pictures[ref] && <img key={ref} src={step.pictures[ref]} alt="What the user attached" />)}
  </>
);

function CallView({
  id,
  call,
  pictures,
}: {
  id: string;
  call: CallDetail;
  pictures: InspectorStep['pictures'];
}): JSX.Element {
  const { ref, line, input, status, text = '', ms, images = [] } = call;
  // Undefined until it is asked for, and empty if it could not be loaded.
  const [wholeOutput, setWholeOutput] = useState<string>();
  const isExcerpt = /^\[.* left out/m.test(text);
  const fields = Object.entries(input).map(
    ([name, value]) => `${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  return (
    <div class="call">
      <Collapsible
        title={
          <>
            <code>{printable(line)}</code>
            <small>{ms !== undefined && formatDuration(ms)}</small>
            <StatusBadge status={status ?? 'pending'} />
          </>
        }
      >
        <Text>{[`${ref} ${call.name}`, ...fields].join('\n')}</Text>
      </Collapsible>
      {text && <Text>{wholeOutput || text}</Text>}
      {images.map(
        (image) =>
          pictures[image.ref] && <img key={image.ref} src={pictures[image.ref]} alt="What the call returned" />,
      )}
      {!exportedRuns && wholeOutput === undefined && isExcerpt && (
        <button type="button" onClick={() => api.output(id, ref).then(setWholeOutput, () => setWholeOutput(''))}>
          Show the whole output
        </button>
      )}
    </div>
  );
}
