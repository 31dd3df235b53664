// Tabs for work that is split over child runs: a project's features, a graph's nodes, and the tree of all children.
import type { JSX } from 'preact';
import type { BoardTask } from '../src/features/subagents/state.ts';
import { oneLine, pluralize } from '../src/util/text.ts';
import type { RunOverview } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';
import { StatusBadge, Text } from './components.tsx';
import { formatCost, joinDetails, runHref, statusClass } from './format.ts';

type FeatureFinding = {
  id: string;
  description: string;
  status: string;
  isModelJudged: boolean;
  attempts: number;
  why?: string;
};
type NodeFinding = { id: string; after: string[]; status: string; items: Record<string, number> };

const COLUMN_TITLES = {
  waiting: 'Waiting',
  begun: 'Begun',
  blocked: 'Blocked',
  passes: 'Passing',
  'rolled back': 'Rolled back',
};

/** Links to the latest direct child that worked on this feature or node. Its label begins with the name. */
function childHref(name: string, { branches }: RunOverview): string | undefined {
  const branch = branches.findLast(
    ({ label, depth }) => depth === 0 && (label === name || label.startsWith(`${name},`)),
  );
  return branch && runHref(branch.id);
}

export function FeatureBoard({ run }: { run: RunOverview }): JSX.Element {
  const features = run.findings.project as FeatureFinding[];
  return (
    <div class="columns is-board">
      {Object.entries(COLUMN_TITLES).map(([status, title]) => {
        const inColumn = features.filter((feature) => feature.status === status);
        if (status === 'rolled back' && !inColumn.length) return null;
        return (
          <section key={status}>
            <h2>
              {title} <small>{inColumn.length}</small>
            </h2>
            {inColumn.map(({ id, description, isModelJudged, attempts, why }) => (
              <a key={id} class={`card tile ${statusClass(status)}`} href={childHref(id, run)}>
                <strong>{printable(oneLine(description, 200))}</strong>
                <small>
                  {printable(
                    joinDetails([id, attempts > 1 && pluralize(attempts, 'attempt'), isModelJudged && 'model-judged']),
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

/** Each node stands one column to the right of the last node that it depends on. */
function arrangeInColumns(nodes: NodeFinding[]): NodeFinding[][] {
  const levels = new Map<string, number>();
  for (const { id, after } of nodes) {
    const dependencyLevels = after.map((dependency) => levels.get(dependency) ?? 0);
    levels.set(id, Math.max(-1, ...dependencyLevels) + 1);
  }
  const usedLevels = [...new Set(levels.values())].sort((a, b) => a - b);
  return usedLevels.map((level) => nodes.filter(({ id }) => levels.get(id) === level));
}

/** A node that one run has done links to that run. Any other links to its part of the log: its commands, or its items' runs. */
function NodeTile({ node, run }: { node: NodeFinding; run: RunOverview }): JSX.Element {
  const { id, after, items } = node;
  // The graph's report calls work "running" until it has a result, whatever has become of the run.
  const current = (status: string): string => (status === 'running' && !run.isLive ? 'interrupted' : status);
  const status = current(node.status);
  const itemCounts = Object.entries(items).map(([itemStatus, number]) => `${number} ${current(itemStatus)}`);
  return (
    <a
      class={`card tile ${statusClass(status)}`}
      href={childHref(id, run) ?? runHref(run.id, `log?${new URLSearchParams({ node: id })}`)}
    >
      <span class="spread">
        <strong>{id}</strong>
        <StatusBadge status={status} />
      </span>
      {after.length > 0 && <small>after {after.join(', ')}</small>}
      <span>{itemCounts.join(', ')}</span>
    </a>
  );
}

export function GraphBoard({ run }: { run: RunOverview }): JSX.Element {
  const { nodes, gaps } = run.findings.graph as { nodes: NodeFinding[]; gaps: string[] };
  return (
    <div class="scroll">
      <div class="columns is-flow">
        {arrangeInColumns(nodes).map((column, index) => (
          <section key={index}>
            {column.map((node) => (
              <NodeTile key={node.id} node={node} run={run} />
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

function taskStatus({ isDone, owner }: BoardTask): string {
  if (isDone) return 'done';
  return owner ? 'begun' : 'waiting';
}

export function RunTree({ run }: { run: RunOverview }): JSX.Element {
  const { tasks = [] } = (run.findings.team ?? {}) as { tasks?: BoardTask[] };
  return (
    <div class="scroll">
      <div class="card">
        {run.branches.map(({ id, label, depth, standing, steps, cost }) => (
          <a key={id} class="glance is-branch" href={runHref(id)}>
            <StatusBadge status={standing} />
            <span class="what" style={{ paddingLeft: `${depth * 20}px` }}>
              {depth > 0 && '└ '}
              {printable(label)}
            </span>
            <span class="figure">{pluralize(steps, 'step')}</span>
            <span class="figure">{formatCost(cost)}</span>
          </a>
        ))}
      </div>
      {tasks.length > 0 && (
        <h2>
          Tasks <small>{tasks.length}</small>
        </h2>
      )}
      <div class="card">
        {tasks.map((task) => (
          <div key={task.id} class="glance is-branch">
            <StatusBadge status={taskStatus(task)} />
            <span class="what">
              {task.id}. {printable(task.title)}
            </span>
            <span class="figure">{task.after.length > 0 && `after ${task.after.join(', ')}`}</span>
            <span class="figure">{task.owner}</span>
          </div>
        ))}
      </div>
    </div>
  );
}
