// The searchable list of a run's steps. Only the rows in view are rendered, so a long run is as quick as a short one.
import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { formatDuration } from '../src/util/duration.ts';
import { pluralize } from '../src/util/text.ts';
import type { RunOverview } from '../src/views/overview.ts';
import type { SearchMatch } from '../src/views/search.ts';
import { printable } from '../src/views/terminal.ts';
import { api } from './api.ts';
import { ErrorMessage } from './components.tsx';
import { useLoader, useShortcuts } from './hooks.ts';

/** This must equal the height of `.row` in main.css. */
const ROW_HEIGHT_PX = 30;
/** Rows that are rendered above and below those in view. */
const OVERSCAN_ROWS = 10;
const SEARCH_DELAY_MS = 250;

export function Timeline({
  run,
  step,
  onSelect,
}: {
  run: RunOverview;
  step: number;
  onSelect(step: number | undefined): void;
}): JSX.Element {
  const list = useRef<HTMLDivElement>(null);
  const searchField = useRef<HTMLInputElement>(null);
  const [scrollTop, setScrollTop] = useState(0);
  const [query, setQuery] = useState('');
  const debounceTimer = useRef<number>(undefined);
  const { value: matchingSteps, error } = useLoader<SearchMatch[] | undefined>(
    async (_, signal) => (query ? api.search(run.id, query, signal) : undefined),
    [query, run.isLive],
  );
  const rows = useMemo(
    () => matchingSteps?.flatMap(({ step, line }) => (run.rows[step] ? { ...run.rows[step], line } : [])) ?? run.rows,
    [matchingSteps, run.rows],
  );
  const selectedIndex = rows.findIndex((row) => row.step === step);

  const goTo = (index: number): void => onSelect(rows[Math.max(0, Math.min(index, rows.length - 1))]?.step ?? step);
  const down = (): void => goTo(selectedIndex + 1);
  const up = (): void => goTo(selectedIndex - 1);
  useShortcuts({
    j: down,
    ArrowDown: down,
    k: up,
    ArrowUp: up,
    g: () => goTo(0),
    G: () => onSelect(undefined),
    '/': () => searchField.current?.focus(),
  });

  // Scrolls just far enough to bring the selected row into view.
  useLayoutEffect(() => {
    const box = list.current;
    if (box && selectedIndex >= 0) {
      const rowTop = selectedIndex * ROW_HEIGHT_PX;
      box.scrollTop = Math.max(Math.min(box.scrollTop, rowTop), rowTop + ROW_HEIGHT_PX - box.clientHeight);
    }
    setScrollTop(box?.scrollTop ?? 0);
  }, [selectedIndex, matchingSteps]);

  const firstIndex = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT_PX) - OVERSCAN_ROWS);
  const renderedRows = rows.slice(firstIndex, firstIndex + Math.ceil(innerHeight / ROW_HEIGHT_PX) + 2 * OVERSCAN_ROWS);
  return (
    <section class="card timeline">
      <label class="search">
        <input
          ref={searchField}
          type="search"
          placeholder="Search calls, output and messages"
          aria-label="Search the steps"
          onInput={({ currentTarget: { value } }) => {
            clearTimeout(debounceTimer.current);
            debounceTimer.current = window.setTimeout(() => setQuery(value.trim()), SEARCH_DELAY_MS);
          }}
          onKeyDown={({ key, currentTarget }) => {
            if (key === 'Enter' || key === 'Escape') currentTarget.blur();
            if (key === 'Enter') goTo(0);
          }}
        />
        {matchingSteps && <small>{pluralize(matchingSteps.length, 'step')}</small>}
      </label>
      <ErrorMessage text={error} />
      <div class="rows" ref={list} onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}>
        <div style={{ height: `${rows.length * ROW_HEIGHT_PX}px` }}>
          {renderedRows.map((row, index) => (
            <button
              type="button"
              key={row.step}
              class="row"
              tabIndex={-1}
              aria-current={row.step === step}
              style={{ top: `${(firstIndex + index) * ROW_HEIGHT_PX}px` }}
              onClick={() => onSelect(row.step)}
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
