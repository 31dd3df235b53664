// The page of one run: its status and figures, and tabs for its steps, its boards and its report.
import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { formatDuration } from '../src/util/duration.ts';
import { formatNumber, oneLine, pluralize } from '../src/util/text.ts';
import type { RunOverview } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';
import { api, exportedRuns, UNSETTLED_STEPS } from './api.ts';
import { FeatureBoard, GraphBoard, RunTree } from './boards.tsx';
import { ChangesView } from './changes.tsx';
import { Charts } from './charts.tsx';
import { ErrorMessage, StatusBadge, Text } from './components.tsx';
import { formatAgo, formatCompact, formatCost } from './format.ts';
import { useLoader, useShortcuts } from './hooks.ts';
import type { Route } from './route.ts';
import { RunActions } from './run-actions.tsx';
import { StepView } from './step.tsx';
import { TaskBoard } from './task-board.tsx';
import { Timeline } from './timeline.tsx';
import { RefreshRun } from './use-action.tsx';

/** Fetches only the rows that are new or may have changed. If the run has no new event, the same rows are returned. */
async function refreshOverview(id: string, previous?: RunOverview): Promise<RunOverview> {
  const previousRows = previous?.rows ?? [];
  const from = Math.max(0, previousRows.length - UNSETTLED_STEPS);
  const next = await api.overview(id, from);
  if (previous?.seq === next.seq) return { ...next, rows: previousRows };
  return { ...next, rows: [...previousRows.slice(0, from), ...next.rows] };
}

function tabsOf(run: RunOverview): string[] {
  const tabs: string[] = [];
  if (run.tasks) tabs.push('Tasks');
  if (run.findings.project) tabs.push('Features');
  if (run.findings.graph) tabs.push('Nodes');
  tabs.push(run.kind === 'run' ? 'Steps' : 'Log');
  if (Array.isArray(run.findings.changes) || run.checkRef) tabs.push('Changes');
  if (run.branches.length) tabs.push('Tree');
  return [...tabs, 'Report'];
}

interface RunPageProps {
  route: Route;
  /** Shows a step, or the tab of that name. */
  goTo(place: number | string): void;
}

export function RunPage({ id, ...props }: RunPageProps & { id: string }): JSX.Element {
  const [run, setRun] = useState<RunOverview>();
  // Each read builds on the one before it, so they take turns.
  const reads = useRef<Promise<RunOverview | undefined>>(Promise.resolve(undefined));
  function readAgain(): Promise<void> {
    const previous = reads.current;
    const next = previous.then((overview) => refreshOverview(id, overview));
    reads.current = next.catch(() => previous);
    return next.then(setRun);
  }
  const { error } = useLoader(readAgain, [], 1000);
  // The poll reports a server that cannot be reached.
  const refresh = (): Promise<void> => readAgain().catch(() => {});
  return (
    <main class="run">
      <ErrorMessage text={error} />
      {!run && !error && <p class="aside">Reading the run…</p>}
      <RefreshRun.Provider value={refresh}>{run && <RunView run={run} {...props} />}</RefreshRun.Provider>
    </main>
  );
}

function RunView({ run, route, goTo }: RunPageProps & { run: RunOverview }): JSX.Element {
  const tabs = tabsOf(run);
  const stepsTab = run.kind === 'run' ? 'Steps' : 'Log';
  const tab = route.step === undefined ? (tabs.find((name) => name.toLowerCase() === route.tab) ?? tabs[0]) : stepsTab;
  const selectedStep = useRef<number>(undefined);
  if (tab === stepsTab) selectedStep.current = route.step;
  const showTab = (name: string): void =>
    goTo((name === 'Steps' ? selectedStep.current : undefined) ?? name.toLowerCase());
  useShortcuts(Object.fromEntries(tabs.map((name, index) => [index + 1, () => showTab(name)])));

  // With no step selected, the page follows the latest one.
  const step = Math.min(route.step ?? Infinity, run.rows.length - 1);
  const onSelect = (selected: number | undefined): void => goTo(selected ?? 'steps');
  const title = printable(run.label ?? oneLine(run.task, 300));
  document.title = `${oneLine(title, 60)} · Longrein`;
  return (
    <>
      <header>
        <div class="title">
          <h1 title={title}>{title}</h1>
          <p>
            <StatusBadge status={run.standing} />{' '}
            {(run.standing !== 'approval' || exportedRuns) && printable(oneLine(run.reason, 300))}{' '}
            <small title={printable(run.folder)}>
              {printable([run.folder.split('/').at(-1), run.model, formatAgo(run.at)].join(' · '))}
            </small>
          </p>
        </div>
        <RunFigures run={run} />
      </header>
      {!exportedRuns && <RunActions run={run} />}
      <div class="tabs" role="tablist">
        {tabs.map((name) => (
          <button type="button" role="tab" key={name} aria-selected={name === tab} onClick={() => showTab(name)}>
            {name}
          </button>
        ))}
      </div>
      {tab === 'Steps' && run.rows.length > 2 && <Charts run={run} step={step} onSelect={onSelect} />}
      {(tab === 'Steps' || tab === 'Log') && (
        <div class={tab === 'Log' ? 'panes is-single' : 'panes'}>
          {tab === 'Steps' && <Timeline run={run} step={step} onSelect={onSelect} />}
          <StepView run={run} step={step} node={route.node} />
        </div>
      )}
      {tab === 'Changes' && <ChangesView run={run} />}
      {tab === 'Tasks' && <TaskBoard run={run} />}
      {tab === 'Features' && <FeatureBoard run={run} />}
      {tab === 'Nodes' && <GraphBoard run={run} />}
      {tab === 'Tree' && <RunTree run={run} />}
      {tab === 'Report' && <RunReport run={run} />}
    </>
  );
}

function RunFigures({ run }: { run: RunOverview }): JSX.Element {
  const { steps, elapsedMs, usage, cost, findings, proof } = run;
  const check = findings.verify as { passed: boolean } | undefined;
  const figures: [name: string, value: string][] = [];
  if (check) figures.push(['Check', check.passed ? 'passed' : 'not passed']);
  if (check?.passed) figures.push(['Proof', describeProof(proof)]);
  if (Array.isArray(findings.changes)) figures.push(['Files', formatNumber(findings.changes.length)]);
  figures.push(['Steps', formatNumber(steps)]);
  figures.push(['Time', formatDuration(elapsedMs)]);
  figures.push(['Tokens', formatCompact(usage.input + usage.output)]);
  if (usage.input > 0) figures.push(['Cached', `${Math.round((100 * usage.cacheRead) / usage.input)}%`]);
  figures.push(['Cost', formatCost(cost)]);
  return (
    <dl class="figures">
      {figures.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function describeProof(proof: RunOverview['proof']): string {
  if (proof.tests.length) return pluralize(proof.tests.length, 'test');
  return proof.proved ? 'the check' : 'none';
}

function RunReport({ run }: { run: RunOverview }): JSX.Element {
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
