// One run: how it stands, and its steps, its board or its report.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { formatDuration } from '../src/util/duration.ts';
import { count, grouped, oneLine } from '../src/util/text.ts';
import type { Overview } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';
import { Actions } from './actions.tsx';
import { api, exported, useLoaded } from './api.ts';
import { Board, Graph, Tree } from './boards.tsx';
import { Charts } from './charts.tsx';
import { ago, Badge, money, Problem, short, Text, useKeys } from './parts.tsx';
import { StepView } from './step.tsx';
import { Timeline } from './timeline.tsx';

/** The last rows may still change, so they are asked for again. */
const UNSETTLED = 3;

async function follow(id: string, last?: Overview): Promise<Overview> {
  const from = Math.max(0, (last?.rows.length ?? 0) - UNSETTLED);
  const next = await api.overview(id, from);
  return { ...next, rows: last?.seq === next.seq ? last.rows : [...(last?.rows.slice(0, from) ?? []), ...next.rows] };
}

export function Run({
  id,
  chosen,
  select,
}: {
  id: string;
  chosen?: number;
  select(step: number | undefined): void;
}): JSX.Element {
  const { value: run, error } = useLoaded<Overview>((last) => follow(id, last), [], 1000);
  const [wanted, setTab] = useState<string>();
  const isProgram = run?.kind !== 'run';
  const tabs = [
    run?.findings.project && 'Features',
    run?.findings.graph && 'Nodes',
    isProgram ? 'Log' : 'Steps',
    run?.branches.length && 'Tree',
    'Report',
  ].filter((name) => typeof name === 'string');
  useKeys(Object.fromEntries(tabs.map((name, index) => [index + 1, () => setTab(name)])));
  if (!run) return <main class="run">{error ? <Problem text={error} /> : <p class="aside">Reading the run…</p>}</main>;

  const tab = wanted ?? tabs[0];
  // With no step chosen, the page keeps to the last.
  const step = Math.min(chosen ?? Infinity, run.rows.length - 1);
  const title = printable(run.label ?? oneLine(run.task, 300));
  document.title = `${oneLine(title, 60)} · Longrein`;
  return (
    <main class="run">
      <Problem text={error} />
      <header>
        <div class="title">
          <h1 title={title}>{title}</h1>
          <p>
            <Badge standing={run.standing} /> {!run.question && printable(oneLine(run.reason, 300))}{' '}
            <small title={printable(run.folder)}>
              {printable([run.folder.split('/').at(-1), run.model, ago(run.at)].join(' · '))}
            </small>
          </p>
        </div>
        <Figures run={run} />
      </header>
      {!exported && <Actions run={run} />}
      <div class="tabs" role="tablist">
        {tabs.map((name) => (
          <button type="button" role="tab" key={name} aria-selected={name === tab} onClick={() => setTab(name)}>
            {name}
          </button>
        ))}
      </div>
      {tab === 'Steps' && run.rows.length > 2 && <Charts run={run} step={step} select={select} />}
      {(tab === 'Steps' || tab === 'Log') && (
        <div class={isProgram ? 'panes is-single' : 'panes'}>
          {!isProgram && <Timeline run={run} step={step} select={select} />}
          <StepView run={run} step={step} />
        </div>
      )}
      {tab === 'Features' && <Board run={run} />}
      {tab === 'Nodes' && <Graph run={run} />}
      {tab === 'Tree' && <Tree run={run} />}
      {tab === 'Report' && <Report run={run} />}
    </main>
  );
}

function Figures({ run: { steps, elapsedMs, usage, cost, findings, proof } }: { run: Overview }): JSX.Element {
  const check = findings.verify as { passed: boolean } | undefined;
  const figures = {
    Check: check && (check.passed ? 'passed' : 'not passed'),
    Proof:
      check?.passed && (proof.tests.length ? count(proof.tests.length, 'test') : proof.proved ? 'the check' : 'none'),
    Files: Array.isArray(findings.changes) && grouped(findings.changes.length),
    Steps: grouped(steps),
    Time: formatDuration(elapsedMs),
    Tokens: short(usage.input + usage.output),
    Cached: usage.input > 0 && `${Math.round((100 * usage.cacheRead) / usage.input)}%`,
    Cost: money(cost),
  };
  return (
    <dl class="figures">
      {Object.entries(figures).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function Report({ run }: { run: Overview }): JSX.Element {
  const lines = [
    { label: 'Outcome', text: run.reason },
    { label: 'Answer', text: run.answer },
    ...run.lines,
    { label: 'Task', text: run.task },
  ];
  return (
    <dl class="card report">
      {lines.map(
        ({ label, text }) =>
          text && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>
                <Text prose>{text}</Text>
              </dd>
            </div>
          ),
      )}
    </dl>
  );
}
