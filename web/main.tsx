// The inspector: the list of runs, or one run. The address says which, and which step.
import { type JSX, render } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { exported } from './api.ts';
import { linkTo, useKeys } from './parts.tsx';
import { Run } from './run.tsx';
import { Runs } from './runs.tsx';

function flipTheme(): void {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
}

function App(): JSX.Element {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => addEventListener('hashchange', () => setHash(location.hash)), []);
  const [, id = exported?.[0]?.overview.id, step] = /^#\/([\w-]+)(?:\/(\d+))?$/.exec(hash) ?? [];
  const path = id?.split('-').map((_, index, all) => all.slice(0, index + 1).join('-')) ?? [];
  useKeys({ t: flipTheme, u: () => location.assign(linkTo(path.at(-2) ?? '')) });

  function select(number: number | undefined): void {
    setHash(linkTo(id ?? '', number));
    history.replaceState(null, '', linkTo(id ?? '', number));
  }
  return (
    <>
      <nav>
        <a class="brand" href="#/">
          Longrein
        </a>
        {path.map((each) => (
          <a key={each} class="crumb" href={linkTo(each)}>
            {each.replace(/.*-/, '')}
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
        <button type="button" class="quiet" onClick={flipTheme} aria-label="Light or dark" title="Light or dark (t)">
          ◐
        </button>
      </nav>
      {id ? <Run key={id} id={id} chosen={step === undefined ? undefined : Number(step)} select={select} /> : <Runs />}
    </>
  );
}

render(<App />, document.body);
