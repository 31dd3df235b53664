// The output of a call or a command: an excerpt that opens to all of it, or the end of one that is still growing.
import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { formatBytes } from '../src/util/text.ts';
import type { OutputPage } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';
import { api, exportedRuns } from './api.ts';
import { ErrorMessage, Text } from './components.tsx';
import { useLoader } from './hooks.ts';

const POLL_MS = 500;
/** A reader who is this close to the end of a growing output is kept there. */
const FOLLOW_MARGIN_PX = 40;

interface OutputProps {
  id: string;
  outputRef: string;
}

export function OutputExcerpt({ text, ...output }: OutputProps & { text: string }): JSX.Element {
  const [showsAll, setShowsAll] = useState(false);
  if (showsAll) return <WholeOutput {...output} />;
  return (
    <>
      <Text>{text}</Text>
      {!exportedRuns && /^\[.* left out/m.test(text) && (
        <button type="button" onClick={() => setShowsAll(true)}>
          Show the whole output
        </button>
      )}
    </>
  );
}

/** The server sends a large output a page at a time. */
export function WholeOutput({ id, outputRef }: OutputProps): JSX.Element {
  const [earlier, setEarlier] = useState<OutputPage[]>([]);
  const from = earlier.at(-1)?.to ?? 0;
  const { value: page, error } = useLoader(() => api.output(id, outputRef, from), [from]);
  const isLoaded = page?.from === from;
  const pages = isLoaded ? [...earlier, page] : earlier;
  const goneNote = 'There is no output, or it has been deleted to keep within the quota.';
  return (
    <>
      <Text>{page?.size === 0 ? goneNote : pages.map(({ text }) => text).join('\n')}</Text>
      <ErrorMessage text={error} />
      {isLoaded && page.to < page.size && (
        <button type="button" onClick={() => setEarlier(pages)}>
          Show more: {formatBytes(page.size - page.to)} left
        </button>
      )}
    </>
  );
}

/** `isGrowing` is false for a command whose run has stopped before it ended. */
export function OutputTail({ isGrowing, ...output }: OutputProps & { isGrowing: boolean }): JSX.Element | null {
  const { id, outputRef } = output;
  const { value: page } = useLoader(
    () => api.output(id, outputRef, 'tail'),
    [isGrowing],
    isGrowing ? POLL_MS : undefined,
  );
  const [showsAll, setShowsAll] = useState(false);
  const box = useRef<HTMLPreElement>(null);
  const isFollowing = useRef(true);
  useLayoutEffect(() => {
    if (isFollowing.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [page?.size]);

  if (showsAll) return <WholeOutput {...output} />;
  if (!page?.size) return null;
  return (
    <>
      <pre
        ref={box}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          isFollowing.current = scrollHeight - scrollTop - clientHeight < FOLLOW_MARGIN_PX;
        }}
      >
        {printable(page.text)}
      </pre>
      {page.from > 0 && (
        <button type="button" onClick={() => setShowsAll(true)}>
          Show the {formatBytes(page.from)} before this
        </button>
      )}
    </>
  );
}
