// Where the page gets its data: from the server, or from the page itself if that is an export.
import { useEffect, useState } from 'preact/hooks';
import type { Action, Done } from '../src/inspector/protocol.ts';
import type { Exported, Glance, Overview, Step } from '../src/views/overview.ts';
import type { Removal, Request } from '../src/views/requests.ts';

export const exported: Exported | undefined =
  JSON.parse(document.getElementById('runs')?.textContent ?? 'null') ?? undefined;

async function ask<T>(path: string, body?: Action): Promise<T> {
  const headers = { authorization: `Bearer ${new URLSearchParams(location.search).get('token')}` };
  const response = await fetch(
    `/api/runs${path}`,
    body ? { headers, method: 'POST', body: JSON.stringify(body) } : { headers },
  ).catch(() => {
    throw new Error('The inspector has stopped. Start it again with: longrein ui');
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function stored(id: string): Exported[number] {
  const run = exported?.find(({ overview }) => overview.id === id);
  if (!run) throw new Error('That run is not in this file.');
  return run;
}

const has = ({ text, reasoning, calls, notes }: Step, words: string): boolean =>
  [
    text,
    reasoning,
    ...calls.flatMap((call) => [JSON.stringify(call.input), call.text]),
    ...notes.map((note) => note.text),
  ]
    .join('\n')
    .toLowerCase()
    .includes(words.toLowerCase());

export const api = {
  runs: () => ask<Glance[]>(''),
  overview: async (id: string, from: number) => (exported ? stored(id).overview : ask<Overview>(`/${id}?from=${from}`)),
  step: async (id: string, step: number) =>
    exported ? (stored(id).steps[step] as Step) : ask<Step>(`/${id}/steps/${step}`),
  search: async (id: string, words: string) =>
    exported
      ? stored(id).steps.flatMap((step, number) => (has(step, words) ? number : []))
      : ask<number[]>(`/${id}/search?q=${encodeURIComponent(words)}`),
  request: (id: string, step: number) => ask<Request>(`/${id}/requests/${step}`),
  removed: (id: string, seq: number) => ask<Removal[]>(`/${id}/compactions/${seq}`),
  output: (id: string, ref: string) => ask<string>(`/${id}/outputs/${ref}`),
  act: (id: string, action: Action) => ask<Done>(`/${id}`, action),
};

/** The last value stays until the next has come. With `everyMs`, it loads again that long after each answer. */
export function useLoaded<T>(
  load: (last?: T) => Promise<T>,
  keys: unknown[],
  everyMs?: number,
): { value?: T; error?: string } {
  const [loaded, setLoaded] = useState<{ value?: T; error?: string }>({});
  useEffect(() => {
    let [isWanted, timer, last]: [boolean, number | undefined, T | undefined] = [true, undefined, undefined];
    async function refresh(): Promise<void> {
      const next = await load(last).then(
        (value) => ({ value }),
        (error: Error) => ({ value: last, error: error.message }),
      );
      if (!isWanted) return;
      last = next.value;
      setLoaded(next);
      if (everyMs && !exported) timer = window.setTimeout(refresh, everyMs);
    }
    void refresh();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, keys);
  return loaded;
}
