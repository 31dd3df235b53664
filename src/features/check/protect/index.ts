// Restores the files that the user has named with --protect, and reports every change to the tests and their setup.

import * as z from 'zod';
import { ancestorDirs, fileChanges, loadStartingFiles } from '../../../checks/changes/work.ts';
import { type ConcernReview, commandsEnded, concernsReviewed } from '../../../checks/events.ts';
import { createPathMatcher } from '../../../checks/path-matcher.ts';
import { defineBuiltin } from '../../../core/builtin-feature.ts';
import { message } from '../../../core/events.ts';
import { defineEvent, type HookContext, stop } from '../../../core/feature.ts';
import { isFolder } from '../../../core/snapshots.ts';
import { formatList } from '../../../util/text.ts';
import { toDisplayPath } from '../../../workspace/files/workspace-paths.ts';
import * as prompts from './prompts.ts';

const globsSetting = (description: string) =>
  z.array(z.string().min(1)).optional().meta({ placeholder: 'GLOB', description, accumulates: true });
const settings = {
  protect: globsSetting('files to restore when the model finishes, whatever it has done to them'),
  unprotect: globsSetting('tests and scripts that the model may change without a review'),
};

const warned = defineEvent('protect/warned', z.string());
const restored = defineEvent(
  'protect/put-back',
  z.array(z.string()),
  (names) =>
    `Restored, since they are protected ("longrein diff --to STEP" has what they were): ${formatList(names, 8)}`,
);

/** A change to a protected file, a test or the tests' setup, and what became of it. */
type CheckEdit = {
  step: number;
  paths: string[];
  what: string;
  outcome: 'restored' | ConcernReview['verdict'];
  by?: string;
  /** The digest of the concern, if the edit was reviewed. */
  digest?: string;
};

interface ProtectState {
  protect: string[];
  unprotect: string[];
  /** The last message that told the model which files are protected. */
  rule?: string;
  /** The protected files that the model has edited and been warned about. */
  warnedOf: string[];
  edits: CheckEdit[];
}

type ProtectContext = HookContext<ProtectState>;

const createProtectedMatcher = ({ protect, unprotect }: Readonly<ProtectState>): ((path: string) => boolean) => {
  const isNamed = createPathMatcher(protect);
  const isExempt = createPathMatcher(unprotect);
  return (path) => isNamed(path) && !isExempt(path);
};

/** Nothing is restored for a subagent: its changes to protected files are left out when its work is merged. */
const shouldRestore = ({ own, run }: ProtectContext): boolean => own.protect.length > 0 && !run.terms?.member;

export const protect = defineBuiltin<ProtectState, typeof settings>({
  name: 'protect',
  settings,
  events: [warned, restored],
  initial: { protect: [], unprotect: [], warnedOf: [], edits: [] },

  reduce(own, event, run) {
    if (event.type === 'run.started' || event.type === 'run.resumed')
      Object.assign(own, { protect: event.settings.protect ?? [], unprotect: event.settings.unprotect ?? [] });
    if (event.type === 'message' && event.from === 'protect' && event.text === prompts.rule(own.protect))
      own.rule = event.text;
    if (warned.is(event)) own.warnedOf.push(event.data);
    if (restored.is(event))
      own.edits.push({ step: run.steps, paths: event.data, what: formatList(event.data, 12), outcome: 'restored' });
    if (concernsReviewed.is(event)) {
      const { step, concerns, verdict: outcome, by } = event.data;
      const isSuperseded = (edit: CheckEdit): boolean =>
        edit.outcome === 'undecided' && concerns.some(({ digest }) => digest === edit.digest);
      own.edits = [
        ...own.edits.filter((edit) => !isSuperseded(edit)),
        ...concerns.map((each) => ({ ...each, step, outcome, by })),
      ];
    }
    return own;
  },

  beforeModel({ own }) {
    if (!own.protect.length) return {};
    const rule = prompts.rule(own.protect);
    return rule === own.rule ? {} : { events: [message('protect', rule)] };
  },

  afterTool({ own, host: { workspace } }, { tool, readOnly, touched: [path] }) {
    if (!own.protect.length || readOnly || tool.target !== 'path' || !path) return {};
    const name = toDisplayPath(workspace, path);
    if (own.warnedOf.includes(name) || !createProtectedMatcher(own)(name)) return {};
    return { events: [warned(name), message('protect', prompts.warning(name))] };
  },

  async prepareCheck(context) {
    const { own, run, host } = context;
    if (!shouldRestore(context)) return {};
    const { snapshots } = host.workspace;
    // End background jobs, which could change the files again. Then take a snapshot, because what the restore
    // overwrites may be the user's.
    await host.workspace.endCommands();
    await host.record(commandsEnded(null));
    await snapshots.take({ step: run.snapshotStep, by: 'run' }, { isThorough: true });
    const now = await snapshots.scan();
    if (!now) return {};

    const start = loadStartingFiles(snapshots);
    const paths = fileChanges(start, now)
      .map(({ path }) => path)
      .filter(createProtectedMatcher(own));
    if (!paths.length) return {};
    // A protected directory may have been replaced by a symbolic link, which the restore must not write through.
    const replacedDirs = paths.flatMap(ancestorDirs).filter((folder) => now.has(folder) && !isFolder(now.get(folder)));
    const failed = await snapshots.restore(new Map([...replacedDirs, ...paths].map((path) => [path, start.get(path)])));
    if (failed.length) return { verdict: stop('check-failed', prompts.cannotRestore(failed)) };
    // The model must answer again, since its answer may describe the undone changes. A project or a graph has no model
    // to tell.
    return { events: [restored(paths), ...(run.readsMessages ? [message('protect', prompts.restored(paths))] : [])] };
  },

  guards: (own, path) => own.protect.length > 0 && createProtectedMatcher(own)(path),
  pinned: (own) => own.rule,

  report({ edits }) {
    if (!edits.length) return undefined;
    return { label: 'Check edits', text: edits.map(formatEdit).join('\n'), value: groupByPath(edits) };
  },
});

function formatEdit({ step, what, outcome, by }: CheckEdit): string {
  if (outcome === 'undecided') return `At step ${step}, not decided: ${what}`;
  return `At step ${step}, ${outcome}${by ? ` by ${by}` : ''}: ${what}`;
}

/** One entry for each file and step, even if several concerns name the file. */
function groupByPath(edits: readonly CheckEdit[]): Record<string, string | number>[] {
  const entries = new Map<string, { step: number; path: string; what: string; outcome: string }>();
  for (const { step, paths, what, outcome } of edits) {
    for (const path of paths.length ? paths : ['']) {
      const key = `${step} ${outcome} ${path}`;
      const earlier = entries.get(key);
      entries.set(key, { step, path, what: earlier ? `${earlier.what}; ${what}` : what, outcome });
    }
  }
  return [...entries.values()];
}
