// The list of all runs, with those that need the user first.
import type { JSX } from 'preact';
import { formatDuration } from '../src/util/duration.ts';
import { pluralize } from '../src/util/text.ts';
import type { RunSummary } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';
import { api } from './api.ts';
import { ErrorMessage, StatusBadge } from './components.tsx';
import { formatAgo, formatCost, joinDetails, runHref } from './format.ts';
import { useLoader, useShortcuts } from './hooks.ts';

interface RunGroup {
  title: string;
  statuses: RunSummary['standing'][];
  /** Its runs are sorted in the order of `statuses`, and each shows why it has stopped. */
  needsUser?: boolean;
}

const GROUPS: RunGroup[] = [
  {
    title: 'Needs you',
    statuses: ['approval', 'paused', 'crashed', 'interrupted', 'failed', 'unreadable'],
    needsUser: true,
  },
  { title: 'At work', statuses: ['running'] },
  { title: 'Finished', statuses: ['done'] },
  { title: 'Cancelled', statuses: ['cancelled'] },
];

function moveFocus(offset: number): void {
  const links = [...document.querySelectorAll<HTMLElement>('a.glance')];
  links[Math.max(0, links.indexOf(document.activeElement as HTMLElement) + offset)]?.focus();
}

export function RunListPage(): JSX.Element {
  const { value: runs, error } = useLoader(api.runs, [], 2000);
  useShortcuts({
    j: () => moveFocus(1),
    k: () => moveFocus(-1),
    ArrowDown: () => moveFocus(1),
    ArrowUp: () => moveFocus(-1),
  });
  const awaitingApproval = runs?.filter(({ standing }) => standing === 'approval').length;
  document.title = `${awaitingApproval ? `(${awaitingApproval}) ` : ''}Longrein`;
  return (
    <main class="runs">
      <ErrorMessage text={error} />
      {runs?.length === 0 && (
        <div class="empty">
          <h1>No runs yet</h1>
          <p>Start one in a project, and it appears here.</p>
          <pre>longrein run "fix the failing tests" --verify "npm test"</pre>
        </div>
      )}
      {GROUPS.map((group) => (
        <RunGroupSection key={group.title} group={group} allRuns={runs ?? []} />
      ))}
    </main>
  );
}

function RunGroupSection({ group, allRuns }: { group: RunGroup; allRuns: RunSummary[] }): JSX.Element | null {
  const { title, statuses, needsUser = false } = group;
  const rank = (run: RunSummary): number => (needsUser ? statuses.indexOf(run.standing) : 0);
  const runs = allRuns
    .filter((run) => statuses.includes(run.standing))
    .sort((a, b) => rank(a) - rank(b) || b.at - a.at);
  if (!runs.length) return null;
  return (
    <section>
      <h2>
        {title} <small>{runs.length}</small>
      </h2>
      <div class="card">
        {runs.map((run) => (
          <RunRow key={run.id} run={run} showsReason={needsUser} />
        ))}
      </div>
    </section>
  );
}

const RunRow = ({ run, showsReason }: { run: RunSummary; showsReason: boolean }): JSX.Element => (
  <a class="glance" href={runHref(run.id)}>
    <StatusBadge status={run.standing} />
    <span class="what">
      <strong>{printable(run.task)}</strong>
      <small>
        {printable(
          joinDetails([
            run.kind !== 'run' && run.kind,
            run.folder.split('/').at(-1),
            showsReason ? run.reason : run.model,
          ]),
        )}
      </small>
    </span>
    <span class="figure">{pluralize(run.steps, 'step')}</span>
    <span class="figure">{formatDuration(run.elapsedMs)}</span>
    <span class="figure">{formatCost(run.cost)}</span>
    <span class="figure">{formatAgo(run.at)}</span>
  </a>
);
