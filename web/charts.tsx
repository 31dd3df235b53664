// Charts of context size, cache hits and cost by step, with the compactions marked.
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { formatDollars, formatNumber } from '../src/util/text.ts';
import type { StepRow } from '../src/views/outline.ts';
import type { RunOverview } from '../src/views/overview.ts';
import { formatCompact } from './format.ts';

/** A long run is drawn with several steps to a point. */
const MAX_POINTS = 240;

interface ChartsProps {
  run: RunOverview;
  step: number;
  onSelect(step: number): void;
}

interface ChartSeries {
  title: string;
  /** One for each step, from step 1. */
  values: number[];
  /** The top of the scale, if that is not the largest value. */
  max?: number;
  format(value: number): string;
}

export function Charts({ run, step, onSelect }: ChartsProps): JSX.Element {
  const [hoveredStep, setHoveredStep] = useState<number>();
  const charts = useMemo(() => {
    // Row 0 is the start of the run, which has no request.
    const rows = run.rows.slice(1);
    return createSeries(run, rows).map((series) => ({ ...series, ...drawPaths(series, rows) }));
  }, [run.rows, run.cost, run.usage.input]);

  const lastStep = run.rows.length - 1;
  const shownStep = Math.max(1, hoveredStep ?? step);
  const stepAt = ({ clientX, currentTarget }: MouseEvent): number => {
    const { left, width } = (currentTarget as Element).getBoundingClientRect();
    return Math.max(1, Math.min(lastStep, 1 + Math.round(((clientX - left) / width) * (lastStep - 1))));
  };
  return (
    <div class="charts">
      {charts.map(({ title, values, format, line, marks }) => (
        <figure key={title} class="card">
          <figcaption>
            {title} <strong>{format(values[shownStep - 1] ?? 0)}</strong>
            <small>
              {marks && title === 'Context' && <span class="legend">compaction</span>} step {formatNumber(shownStep)}
            </small>
          </figcaption>
          <svg
            viewBox="0 0 100 100"
            preserveAspectRatio="none"
            role="img"
            aria-label={`${title}, by step`}
            onPointerMove={(event) => setHoveredStep(stepAt(event))}
            onPointerLeave={() => setHoveredStep(undefined)}
            onPointerUp={(event) => onSelect(stepAt(event))}
          >
            <path class="area" d={`${line}V100H0z`} />
            <path class="curve" d={line} />
            <path class="marks" d={marks} />
            <path class="cursor" d={`M${(100 * (shownStep - 1)) / (lastStep - 1)} 0V100`} />
          </svg>
        </figure>
      ))}
    </div>
  );
}

function createSeries(run: RunOverview, rows: StepRow[]): ChartSeries[] {
  const context: ChartSeries = {
    title: 'Context',
    values: rows.map(({ input }) => input),
    format: (value) => `${formatCompact(value)} of ${formatCompact(run.window)} tokens`,
  };
  const cacheHits: ChartSeries = {
    title: 'Cache hits',
    values: rows.map(({ input, cached }) => cached / (input || 1)),
    max: 1,
    format: (value) => `${Math.round(100 * value)}%`,
  };
  const spending: ChartSeries = run.cost
    ? {
        title: 'Cost so far',
        values: runningTotals(
          run.rows.map(({ cost }) => cost),
          run.cost,
        ),
        format: formatDollars,
      }
    : {
        title: 'Uncached tokens so far',
        values: runningTotals(
          run.rows.map(({ uncached }) => uncached),
          run.usage.input - run.usage.cacheRead,
        ),
        format: formatCompact,
      };
  return [context, cacheHits, spending];
}

/** From step 1 on. The last is the run's `total`, which also has what the helpers that are still at work have spent. */
function runningTotals(values: number[], total: number): number[] {
  const totals: number[] = [];
  for (const value of values) totals.push((totals.at(-1) ?? 0) + value);
  return [...totals.slice(1, -1), total];
}

/** SVG paths in a box of 100 by 100: the curve, and a tick at the bottom for each compaction. */
function drawPaths({ values, max }: ChartSeries, rows: StepRow[]): { line: string; marks: string } {
  const stepsPerPoint = Math.ceil(values.length / MAX_POINTS);
  const points: { mean: number; isCompacted: boolean }[] = [];
  for (let start = 0; start < values.length; start += stepsPerPoint) {
    const group = values.slice(start, start + stepsPerPoint);
    points.push({
      mean: group.reduce((sum, value) => sum + value, 0) / group.length,
      isCompacted: rows.slice(start, start + stepsPerPoint).some((row) => row.isCompacted),
    });
  }

  const top = max ?? (Math.max(...points.map(({ mean }) => mean)) || 1);
  const tickTop = stepsPerPoint > 1 ? 94 : 84;
  let line = '';
  let marks = '';
  for (const [index, { mean, isCompacted }] of points.entries()) {
    const x = (100 * index) / (points.length - 1);
    line += `${index === 0 ? 'M' : 'L'}${x} ${100 - (94 * mean) / top}`;
    if (isCompacted) marks += `M${x} ${tickTop}V100`;
  }
  return { line, marks };
}
