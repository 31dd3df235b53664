// Work of many runs: a project's features, a graph's nodes, and the tree of children with a team's tasks.
import type { JSX } from 'preact';
import type { Task } from '../src/features/subagents/state.ts';
import { count, oneLine } from '../src/util/text.ts';
import type { Overview } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';
import { Badge, linkTo, money, Text } from './parts.tsx';

type Feature = {
  id: string;
  description: string;
  status: string;
  isModelJudged: boolean;
  attempts: number;
  why?: string;
};
type Node = { id: string; after: string[]; status: string; items: Record<string, number> };

const COLUMNS = { waiting: 'Waiting', begun: 'Begun', blocked: 'Blocked', passes: 'Passing' };

/** To the latest run whose label begins with that name. */
function linkFor(name: string, { branches }: Overview): string | undefined {
  const branch = branches.findLast(({ label, depth }) => !depth && (label === name || label.startsWith(`${name},`)));
  return branch && linkTo(branch.id);
}

export function Board({ run }: { run: Overview }): JSX.Element {
  const features = run.findings.project as Feature[];
  return (
    <div class="columns is-board">
      {Object.entries(COLUMNS).map(([status, title]) => {
        const some = features.filter((feature) => feature.status === status);
        return (
          <section key={status}>
            <h2>
              {title} <small>{some.length}</small>
            </h2>
            {some.map(({ id, description, isModelJudged, attempts, why }) => (
              <a key={id} class={`card tile is-${status}`} href={linkFor(id, run)}>
                <strong>{printable(oneLine(description, 200))}</strong>
                <small>
                  {printable(
                    [id, attempts > 1 && count(attempts, 'attempt'), isModelJudged && 'model-judged']
                      .filter(Boolean)
                      .join(' · '),
                  )}
                </small>
                {why && <span class="why">{printable(oneLine(why, 200))}</span>}
              </a>
            ))}
          </section>
        );
      })}
    </div>
  );
}

/** Each node stands one column to the right of the last that it needs. */
export function Graph({ run }: { run: Overview }): JSX.Element {
  const { nodes, gaps } = run.findings.graph as { nodes: Node[]; gaps: string[] };
  const levels = new Map<string, number>();
  for (const { id, after } of nodes) levels.set(id, Math.max(-1, ...after.map((each) => levels.get(each) ?? 0)) + 1);
  return (
    <div class="scroll">
      <div class="columns is-flow">
        {[...new Set(levels.values())]
          .sort((a, b) => a - b)
          .map((level) => (
            <section key={level}>
              {nodes
                .filter(({ id }) => levels.get(id) === level)
                .map(({ id, after, status, items }) => (
                  <a key={id} class={`card tile is-${status}`} href={linkFor(id, run)}>
                    <span class="spread">
                      <strong>{id}</strong>
                      <Badge standing={status === 'running' && run.standing !== 'running' ? 'begun' : status} />
                    </span>
                    {after.length > 0 && <small>after {after.join(', ')}</small>}
                    <span>
                      {Object.entries(items)
                        .map(([name, number]) => `${number} ${name}`)
                        .join(', ')}
                    </span>
                  </a>
                ))}
            </section>
          ))}
      </div>
      {run.answer && (
        <>
          <h2>Answer</h2>
          <div class="card padded">
            <Text prose>{run.answer}</Text>
          </div>
        </>
      )}
      {gaps.length > 0 && (
        <>
          <h2>
            Gaps <small>{gaps.length}</small>
          </h2>
          <div class="card padded">
            <Text prose>{gaps.join('\n')}</Text>
          </div>
        </>
      )}
    </div>
  );
}

export function Tree({ run }: { run: Overview }): JSX.Element {
  const { tasks = [] } = (run.findings.team ?? {}) as { tasks?: Task[] };
  return (
    <div class="scroll">
      <div class="card">
        {run.branches.map(({ id, label, depth, standing, steps, cost }) => (
          <a key={id} class="glance is-branch" href={linkTo(id)}>
            <Badge standing={standing} />
            <span class="what" style={{ paddingLeft: `${depth * 20}px` }}>
              {depth > 0 && '└ '}
              {printable(label)}
            </span>
            <span class="figure">{count(steps, 'step')}</span>
            <span class="figure">{money(cost)}</span>
          </a>
        ))}
      </div>
      {tasks.length > 0 && (
        <h2>
          Tasks <small>{tasks.length}</small>
        </h2>
      )}
      <div class="card">
        {tasks.map(({ id, title, owner, isDone, after }) => (
          <div key={id} class="glance is-branch">
            <Badge standing={isDone ? 'done' : owner ? 'begun' : 'waiting'} />
            <span class="what">
              {id}. {printable(title)}
            </span>
            <span class="figure">{after.length > 0 && `after ${after.join(', ')}`}</span>
            <span class="figure">{owner}</span>
          </div>
        ))}
      </div>
    </div>
  );
}
