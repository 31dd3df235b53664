import type { InspectorAction, InspectorActionResult } from '../src/inspector/protocol.ts';
import type {
  ExportedRuns,
  FileDiff,
  InspectorStep,
  OutputPage,
  RunOverview,
  RunSummary,
} from '../src/views/overview.ts';
import type { CompactionRemoval, RebuiltRequest } from '../src/views/requests.ts';
import { findMatchingLine, isAbout, type SearchMatch } from '../src/views/search.ts';
import { storedToken } from './token.ts';

/** This many of a run's latest steps may still change, and so are fetched again when the run has new events. */
export const UNSETTLED_STEPS = 3;

/** The runs that an exported page holds. Undefined on a page that has a server. */
export const exportedRuns: ExportedRuns | undefined =
  JSON.parse(document.getElementById('runs')?.textContent ?? 'null') ?? undefined;

async function fetchJson<T>(
  path: string,
  { body, signal }: { body?: InspectorAction; signal?: AbortSignal } = {},
): Promise<T> {
  const headers = { authorization: `Bearer ${storedToken()}` };
  const options = body ? { headers, method: 'POST', body: JSON.stringify(body) } : { headers, signal };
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

function searchExportedStep({ text, reasoning, calls, notes }: InspectorStep, query: string): string | undefined {
  const callTexts = calls.flatMap((call) => [JSON.stringify(call.input), call.text]);
  const noteTexts = notes.flatMap((note) => [note.text, note.kind === 'command' ? note.output : '']);
  return findMatchingLine([text, reasoning, ...callTexts, ...noteTexts].join('\n'), query);
}

function notInExport(command: string): never {
  throw new Error(`An export has no room for this. "longrein ${command}" shows it.`);
}

/** What a page can read with or without a server. */
interface RunSource {
  overview(id: string, from: number): Promise<RunOverview>;
  step(id: string, step: number, node?: string): Promise<InspectorStep>;
  search(id: string, query: string, signal: AbortSignal): Promise<SearchMatch[]>;
  changes(id: string): Promise<FileDiff[]>;
  diff(id: string, path: string, step?: number): Promise<FileDiff>;
  output(id: string, ref: string, from: number | 'tail'): Promise<OutputPage>;
}

const fromServer: RunSource = {
  overview: (id, from) => fetchJson(`/${id}?from=${from}`),
  step: (id, step, node = '') => fetchJson(`/${id}/steps/${step}?${new URLSearchParams({ node })}`),
  search: (id, q, signal) => fetchJson(`/${id}/search?${new URLSearchParams({ q })}`, { signal }),
  changes: (id) => fetchJson(`/${id}/changes`),
  diff: (id, path, step) => fetchJson(`/${id}/diff?${new URLSearchParams({ path, step: String(step ?? '') })}`),
  output: (id, ref, from) => fetchJson(`/${id}/outputs/${ref}?from=${from}`),
};

const fromExport: RunSource = {
  overview: async (id) => findExportedRun(id).overview,
  async step(id, number, node) {
    const step = findExportedRun(id).steps[number] as InspectorStep;
    return node ? { ...step, files: [], notes: step.notes.filter((note) => isAbout(note, node)) } : step;
  },
  search: async (id, query) =>
    findExportedRun(id).steps.flatMap((each, step) => {
      const line = searchExportedStep(each, query);
      return line ? { step, line } : [];
    }),
  changes: async (id) => findExportedRun(id).files,
  diff: async () => notInExport('diff'),
  output: async (id, ref, from) => (from === 0 && findExportedRun(id).outputs[ref]) || notInExport('ui'),
};

export const api = {
  ...(exportedRuns ? fromExport : fromServer),
  runs: () => fetchJson<RunSummary[]>(''),
  request: (id: string, step: number) => fetchJson<RebuiltRequest>(`/${id}/requests/${step}`),
  removed: (id: string, seq: number) => fetchJson<CompactionRemoval[]>(`/${id}/compactions/${seq}`),
  act: (id: string, action: InspectorAction) => fetchJson<InspectorActionResult>(`/${id}`, { body: action }),
};
