// The list of steps. Only the rows in view exist, so its length costs nothing.
import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { formatDuration } from '../src/util/duration.ts';
import { count } from '../src/util/text.ts';
import type { Overview } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';
import { api, useLoaded } from './api.ts';
import { useKeys } from './parts.tsx';

const ROW = 30;
const SPARE = 10;

export function Timeline({
  run,
  step,
  select,
}: {
  run: Overview;
  step: number;
  select(step: number | undefined): void;
}): JSX.Element {
  const [list, field] = [useRef<HTMLDivElement>(null), useRef<HTMLInputElement>(null)];
  const [top, setTop] = useState(0);
  const [words, setWords] = useState('');
  const typing = useRef<number>(undefined);
  const { value: found } = useLoaded(async () => (words ? api.search(run.id, words) : undefined), [words]);
  const rows = useMemo(() => found?.flatMap((number) => run.rows[number] ?? []) ?? run.rows, [found, run.rows]);
  const place = rows.findIndex((row) => row.step === step);

  const goTo = (index: number): void => select(rows[Math.max(0, Math.min(index, rows.length - 1))]?.step ?? step);
  const [down, up] = [() => goTo(place + 1), () => goTo(place - 1)];
  useKeys({
    j: down,
    ArrowDown: down,
    k: up,
    ArrowUp: up,
    g: () => goTo(0),
    G: () => select(undefined),
    '/': () => field.current?.focus(),
  });

  useLayoutEffect(() => {
    const box = list.current;
    if (box && place >= 0)
      box.scrollTop = Math.max(Math.min(box.scrollTop, place * ROW), (place + 1) * ROW - box.clientHeight);
    setTop(box?.scrollTop ?? 0);
  }, [place, found]);

  const first = Math.max(0, Math.floor(top / ROW) - SPARE);
  return (
    <section class="card timeline">
      <label class="search">
        <input
          ref={field}
          type="search"
          placeholder="Search calls, output and messages"
          aria-label="Search the steps"
          onInput={({ currentTarget: { value } }) => {
            clearTimeout(typing.current);
            typing.current = window.setTimeout(() => setWords(value.trim()), 250);
          }}
          onKeyDown={({ key, currentTarget }) => {
            if (key === 'Enter' || key === 'Escape') currentTarget.blur();
            if (key === 'Enter') goTo(0);
          }}
        />
        {found && <small>{count(found.length, 'step')}</small>}
      </label>
      <div class="rows" ref={list} onScroll={(event) => setTop(event.currentTarget.scrollTop)}>
        <div style={{ height: `${rows.length * ROW}px` }}>
          {rows.slice(first, first + Math.ceil(innerHeight / ROW) + 2 * SPARE).map((row, index) => (
            <button
              type="button"
              key={row.step}
              class="row"
              tabIndex={-1}
              aria-current={row.step === step}
              style={{ top: `${(first + index) * ROW}px` }}
              onClick={() => select(row.step)}
            >
              <span class="number">{row.step}</span>
              <span class="line">{printable(row.line)}</span>
              {row.hasUser && <span class="tag is-running">you</span>}
              {row.hasError && <span class="tag is-failed">error</span>}
              {row.hasEdits && <span class="tag is-done">files</span>}
              {row.isCompacted && <span class="tag is-paused">compacted</span>}
              <span class="number">{formatDuration(row.elapsed)}</span>
            </button>
          ))}
        </div>
      </div>
    </section>
  );
}
