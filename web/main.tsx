// The inspector's entry point. It shows the list of runs, or the run and step that the URL's hash names.
import { type JSX, render } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { exportedRuns } from './api.ts';
import { runHref } from './format.ts';
import { useShortcuts } from './hooks.ts';
import { RunPage } from './run.tsx';
import { RunListPage } from './run-list.tsx';

function toggleTheme(): void {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
}

/** The hash is `#/RUN` or `#/RUN/STEP`. Without one, an exported page shows its first run. */
function parseRoute(hash: string): { id?: string; step?: number } {
  const match = /^#\/([\w-]+)(?:\/(\d+))?$/.exec(hash);
  if (!match) return { id: exportedRuns?.[0]?.overview.id };
  return { id: match[1], step: match[2] ? Number(match[2]) : undefined };
}

/** The ids from the top-level run down to this one. A child's id is its parent's, a hyphen and a part of its own. */
function lineageOf(id: string): string[] {
  const parts = id.split('-');
  return parts.map((_, index) => parts.slice(0, index + 1).join('-'));
}

function App(): JSX.Element {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => addEventListener('hashchange', () => setHash(location.hash)), []);
  const { id, step } = parseRoute(hash);
  const lineage = id ? lineageOf(id) : [];
  useShortcuts({ t: toggleTheme, u: () => location.assign(runHref(lineage.at(-2) ?? '')) });

  /** Replaces the URL, so that moving through the steps does not fill the browser's history. */
  function selectStep(selected: number | undefined): void {
    const href = runHref(id ?? '', selected);
    setHash(href);
    history.replaceState(null, '', href);
  }
  return (
    <>
      <nav>
        <a class="brand" href="#/">
          Longrein
        </a>
        {lineage.map((runId) => (
          <a key={runId} class="crumb" href={runHref(runId)}>
            {runId.replace(/.*-/, '')}
          </a>
        ))}
        <span class="keys">
          <kbd>j</kbd> <kbd>k</kbd> move
          {id && (
            <>
              {' '}
              · <kbd>/</kbd> search · <kbd>u</kbd> up
            </>
          )}
        </span>
        <button type="button" class="quiet" onClick={toggleTheme} aria-label="Light or dark" title="Light or dark (t)">
          ◐
        </button>
      </nav>
      {id ? <RunPage key={id} id={id} selectedStep={step} onSelect={selectStep} /> : <RunListPage />}
    </>
  );
}

render(<App />, document.body);
