// The tab of what a run has achieved: the check with its proof and its output, and the whole diff, file by file.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { formatNumber, pluralize } from '../src/util/text.ts';
import type { RunOverview } from '../src/views/overview.ts';
import { api } from './api.ts';
import { Collapsible, ErrorMessage, StatusBadge, Text } from './components.tsx';
import { useLoader } from './hooks.ts';
import { WholeOutput } from './output.tsx';
import { FileDiffs } from './patch.tsx';

export function ChangesView({ run }: { run: RunOverview }): JSX.Element {
  const { id, snapshot, standing, rolledBackTo, findings } = run;
  const recordedFiles = Array.isArray(findings.changes) ? findings.changes.length : 0;
  const { value: files, error } = useLoader(() => api.changes(id), [snapshot, standing, recordedFiles]);
  return (
    <div class="scroll body">
      <CheckView run={run} />
      <h2>Files {files && <small>{formatNumber(files.length)}</small>}</h2>
      <ErrorMessage text={error} />
      {rolledBackTo && <p class="aside">This is what the run's steps changed, before the rollback.</p>}
      {!files && !error && <p class="aside">Reading the changes…</p>}
      {files?.length === 0 && <p class="aside">No file changed.</p>}
      {files && <FileDiffs id={id} files={files} />}
    </div>
  );
}

function CheckView({ run: { id, lines, findings, proof, checkRef } }: { run: RunOverview }): JSX.Element | null {
  const [showsOutput, setShowsOutput] = useState(false);
  const summary = lines.find(({ name }) => name === 'verify');
  if (!summary) return null;
  const { passed } = findings.verify as { passed: boolean };
  return (
    <>
      <h2>
        Check <StatusBadge status={passed ? 'passed' : 'not passed'} />
      </h2>
      <Text prose>{summary.text}</Text>
      {proof.tests.length > 0 && (
        <div class="call">
          <Collapsible title={`The ${pluralize(proof.tests.length, 'test')} of the proof`}>
            <Text>{proof.tests.join('\n')}</Text>
          </Collapsible>
        </div>
      )}
      {checkRef && (
        <details class="call" onToggle={({ currentTarget }) => setShowsOutput(currentTarget.open)}>
          <summary>The check's whole output</summary>
          {showsOutput && <WholeOutput key={checkRef} id={id} outputRef={checkRef} />}
        </details>
      )}
    </>
  );
}
