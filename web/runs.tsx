// All runs, with those that need someone first.
import type { JSX } from 'preact';
import { formatDuration } from '../src/util/duration.ts';
import { count } from '../src/util/text.ts';
import type { Glance } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';
import { api, useLoaded } from './api.ts';
import { ago, Badge, linkTo, money, Problem, useKeys } from './parts.tsx';

const GROUPS: [string, Glance['standing'][]][] = [
  ['Needs you', ['approval', 'paused', 'crashed', 'failed', 'unreadable']],
  ['At work', ['running']],
  ['Finished', ['done', 'stopped']],
];

function move(by: number): void {
  const links = [...document.querySelectorAll<HTMLElement>('a.glance')];
  links[Math.max(0, links.indexOf(document.activeElement as HTMLElement) + by)]?.focus();
}

export function Runs(): JSX.Element {
  const { value: runs, error } = useLoaded(api.runs, [], 2000);
  useKeys({ j: () => move(1), k: () => move(-1), ArrowDown: () => move(1), ArrowUp: () => move(-1) });
  const waiting = runs?.filter(({ standing }) => standing === 'approval').length;
  document.title = `${waiting ? `(${waiting}) ` : ''}Longrein`;
  return (
    <main class="runs">
      <Problem text={error} />
      {runs?.length === 0 && (
        <div class="empty">
          <h1>No runs yet</h1>
          <p>Start one in a project, and it appears here.</p>
          <pre>longrein run "fix the failing tests" --verify "npm test"</pre>
        </div>
      )}
      {GROUPS.map(([title, standings], index) => {
        const rank = ({ standing }: Glance): number => (index ? 0 : standings.indexOf(standing));
        const some =
          runs
            ?.filter(({ standing }) => standings.includes(standing))
            .sort((a, b) => rank(a) - rank(b) || b.at - a.at) ?? [];
        return (
          some.length > 0 && (
            <section key={title}>
              <h2>
                {title} <small>{some.length}</small>
              </h2>
              <div class="card">
                {some.map((run) => (
                  <Line key={run.id} run={run} isExplained={index === 0} />
                ))}
              </div>
            </section>
          )
        );
      })}
    </main>
  );
}

const Line = ({ run, isExplained }: { run: Glance; isExplained: boolean }): JSX.Element => (
  <a class="glance" href={linkTo(run.id)}>
    <Badge standing={run.standing} />
    <span class="what">
      <strong>{printable(run.task)}</strong>
      <small>
        {printable(
          [run.kind !== 'run' && run.kind, run.folder.split('/').at(-1), isExplained ? run.reason : run.model]
            .filter(Boolean)
            .join(' · '),
        )}
      </small>
    </span>
    <span class="figure">{count(run.steps, 'step')}</span>
    <span class="figure">{formatDuration(run.elapsedMs)}</span>
    <span class="figure">{money(run.cost)}</span>
    <span class="figure">{ago(run.at)}</span>
  </a>
);
