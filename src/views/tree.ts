// Draws a run's descendants as a tree.
import type { Spend } from '../core/children.ts';
import type { RunOutcome } from '../core/events.ts';
import type { RunState } from '../core/state.ts';
import { formatDollars, oneLine, pluralize } from '../util/text.ts';

/** How many of a run's successful children are listed. `show --events` lists them all. */
const MAX_DONE_CHILDREN = 40;

export function formatChildStatus(
  { outcome, reason }: { outcome: string; reason?: string },
  { steps, cost }: Spend,
): string {
  const figures = [pluralize(steps, 'step'), ...(cost ? [formatDollars(cost)] : [])].join(', ');
  return `${outcome} (${figures})${outcome === 'done' || !reason ? '' : `. ${oneLine(reason, 160)}`}`;
}

/** Reads a child from its own journal. */
export type ChildRunReader = (
  id: string,
) => Promise<{ state: Readonly<RunState>; isLive: boolean; total: Spend } | undefined>;

export async function formatRunTree(
  { children }: Readonly<RunState>,
  readChild: ChildRunReader,
  margin = '',
): Promise<string[]> {
  const all = Object.values(children);
  const isDone = ({ ending }: { ending?: RunOutcome }): boolean => ending?.outcome === 'done';
  const leftOut = new Set(all.filter(isDone).slice(0, -MAX_DONE_CHILDREN));
  const shown = all.filter((child) => !leftOut.has(child));
  const lines = leftOut.size ? [`${margin}├─ ${pluralize(leftOut.size, 'earlier run')}: done`] : [];
  for (const [index, { id, label, ending, spend }] of shown.entries()) {
    const isLast = index === shown.length - 1;
    // A finished child with no children of its own is fully described by its parent's state.
    const found = spend?.runs === 1 ? undefined : await readChild(id);
    const total = found?.total ?? spend;
    const status = ending ?? found?.state.ending ?? { outcome: found?.isLive ? 'running' : 'crashed' };
    lines.push(
      `${margin}${isLast ? '└─' : '├─'} ${label}  ${id}  ${total ? formatChildStatus(status, total) : 'not begun'}`,
    );
    if (found) lines.push(...(await formatRunTree(found.state, readChild, margin + (isLast ? '   ' : '│  '))));
  }
  return lines;
}
