// Context size, cache hits and cost by step, with the compactions marked.
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { dollars, grouped } from '../src/util/text.ts';
import type { Row } from '../src/views/outline.ts';
import type { Overview } from '../src/views/overview.ts';
import { short } from './parts.tsx';

/** A long run is drawn with several steps to a point. */
const POINTS = 240;

interface Props {
  run: Overview;
  step: number;
  select(step: number): void;
}

export function Charts({ run, step, select }: Props): JSX.Element {
  const [pointed, point] = useState<number>();
  const series = useMemo(() => {
    const rows = run.rows.slice(1);
    let [cost, tokens] = [0, 0];
    const spent = rows.map((row) => {
      [cost, tokens] = [cost + row.cost, tokens + row.input - row.cached];
      return run.cost ? cost : tokens;
    });
    return [
      {
        title: 'Context',
        values: rows.map(({ input }) => input),
        say: (value: number) => `${short(value)} of ${short(run.window)} tokens`,
      },
      {
        title: 'Cache hits',
        values: rows.map(({ input, cached }) => cached / (input || 1)),
        most: 1,
        say: (value: number) => `${Math.round(100 * value)}%`,
      },
      { title: run.cost ? 'Cost so far' : 'Uncached tokens so far', values: spent, say: run.cost ? dollars : short },
    ].map((each) => ({ ...each, ...shapesOf(each.values, rows, each.most) }));
  }, [run.rows]);

  const last = run.rows.length - 1;
  const at = Math.max(1, pointed ?? step);
  const stepAt = ({ clientX, currentTarget }: MouseEvent): number => {
    const { left, width } = (currentTarget as Element).getBoundingClientRect();
    return Math.max(1, Math.min(last, 1 + Math.round(((clientX - left) / width) * (last - 1))));
  };
  return (
    <div class="charts">
      {series.map(({ title, values, say, line, marks }) => (
        <figure key={title} class="card">
          <figcaption>
            {title} <strong>{say(values[at - 1] ?? 0)}</strong>
            <small>
              {marks && title === 'Context' && <span class="legend">compaction</span>} step {grouped(at)}
            </small>
          </figcaption>
          <svg
            viewBox="0 0 100 100"
            preserveAspectRatio="none"
            role="img"
            aria-label={`${title}, by step`}
            onPointerMove={(event) => point(stepAt(event))}
            onPointerLeave={() => point(undefined)}
            onPointerUp={(event) => select(stepAt(event))}
          >
            <path class="area" d={`${line}V100H0z`} />
            <path class="curve" d={line} />
            <path class="marks" d={marks} />
            <path class="cursor" d={`M${(100 * (at - 1)) / (last - 1)} 0V100`} />
          </svg>
        </figure>
      ))}
    </div>
  );
}

function shapesOf(values: number[], rows: Row[], top?: number): { line: string; marks: string } {
  const size = Math.ceil(values.length / POINTS);
  const starts = Array.from({ length: Math.ceil(values.length / size) }, (_, index) => index * size);
  const means = starts.map((start) =>
    values.slice(start, start + size).reduce((sum, value, _, all) => sum + value / all.length, 0),
  );
  const most = top ?? (Math.max(...means) || 1);
  const x = (index: number): number => (100 * index) / (starts.length - 1);
  return {
    line: means.map((mean, index) => `${index ? 'L' : 'M'}${x(index)} ${100 - (94 * mean) / most}`).join(''),
    marks: starts
      .map((start, index) =>
        rows.slice(start, start + size).some((row) => row.isCompacted) ? `M${x(index)} ${size > 1 ? 94 : 84}V100` : '',
      )
      .join(''),
  };
}
