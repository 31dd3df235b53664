import type { InspectorAction, InspectorActionResult } from '../src/inspector/protocol.ts';
import type { ExportedRuns, InspectorStep, RunOverview, RunSummary } from '../src/views/overview.ts';
import type { CompactionRemoval, RebuiltRequest } from '../src/views/requests.ts';

/** This many of a run's latest steps may still change, and so are fetched again when the run has new events. */
export const UNSETTLED_STEPS = 3;

/** The runs that an exported page holds. Undefined on a page that has a server. */
export const exportedRuns: ExportedRuns | undefined =
  JSON.parse(document.getElementById('runs')?.textContent ?? 'null') ?? undefined;

async function fetchJson<T>(path: string, body?: InspectorAction): Promise<T> {
  const headers = { authorization: `Bearer ${new URLSearchParams(location.search).get('token')}` };
  const options = body ? { headers, method: 'POST', body: JSON.stringify(body) } : { headers };
  const response = await fetch(`/api/runs${path}`, options).catch(() => {
    throw new Error('The inspector has stopped. Start it again with: longrein ui');
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function findExportedRun(id: string): ExportedRuns[number] {
  const run = exportedRuns?.find(({ overview }) => overview.id === id);
  if (!run) throw new Error('That run is not in this file.');
  return run;
}

function stepContains({ text, reasoning, calls, notes }: InspectorStep, query: string): boolean {
  const callTexts = calls.flatMap((call) => [JSON.stringify(call.input), call.text]);
  const noteTexts = notes.map((note) => note.text);
  return [text, reasoning, ...callTexts, ...noteTexts].join('\n').toLowerCase().includes(query.toLowerCase());
}

/** `overview`, `step` and `search` also work in an exported page. The others need the server. */
export const api = {
  runs: () => fetchJson<RunSummary[]>(''),
  overview: async (id: string, from: number) =>
    exportedRuns ? findExportedRun(id).overview : fetchJson<RunOverview>(`/${id}?from=${from}`),
  step: async (id: string, step: number) =>
    exportedRuns
      ? (findExportedRun(id).steps[step] as InspectorStep)
      : fetchJson<InspectorStep>(`/${id}/steps/${step}`),
  search: async (id: string, query: string) =>
    exportedRuns
      ? findExportedRun(id).steps.flatMap((step, index) => (stepContains(step, query) ? [index] : []))
      : fetchJson<number[]>(`/${id}/search?q=${encodeURIComponent(query)}`),
  request: (id: string, step: number) => fetchJson<RebuiltRequest>(`/${id}/requests/${step}`),
  removed: (id: string, seq: number) => fetchJson<CompactionRemoval[]>(`/${id}/compactions/${seq}`),
  output: (id: string, ref: string) => fetchJson<string>(`/${id}/outputs/${ref}`),
  act: (id: string, action: InspectorAction) => fetchJson<InspectorActionResult>(`/${id}`, action),
};
