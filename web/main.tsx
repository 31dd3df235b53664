// The inspector's entry point. It shows the list of runs, or the run and step that the URL's hash names.
import { type JSX, render } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { runHref } from './format.ts';
import { useShortcuts } from './hooks.ts';
import { parseRoute } from './route.ts';
import { RunPage } from './run.tsx';
import { RunListPage } from './run-list.tsx';
import { moveTokenToStorage } from './token.ts';

function toggleTheme(): void {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
}

/** The ids from the top-level run down to this one. A child's id is its parent's, a hyphen and a part of its own. */
function lineageOf(id: string): string[] {
  const parts = id.split('-');
  return parts.map((_, index) => parts.slice(0, index + 1).join('-'));
}

function App(): JSX.Element {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => addEventListener('hashchange', () => setHash(location.hash)), []);
  const route = parseRoute(hash);
  const { id } = route;
  const lineage = id ? lineageOf(id) : [];
  useShortcuts({ t: toggleTheme, u: () => location.assign(runHref(lineage.at(-2) ?? '')) });

  /** Replaces the URL, so that moving through the steps and tabs does not fill the browser's history. */
  function goTo(place: number | string): void {
    const href = runHref(id ?? '', place);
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
      {id ? <RunPage key={id} id={id} route={route} goTo={goTo} /> : <RunListPage />}
    </>
  );
}

moveTokenToStorage();
render(<App />, document.body);
