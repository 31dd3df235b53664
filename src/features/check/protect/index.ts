// Restores the files that the user has named with --protect, and reports every change to what judges the work.

import * as z from 'zod';
import { endedCommands, type Review, reviewed } from '../../../checks/events.ts';
import { matcher } from '../../../checks/globs.ts';
import { fileChanges, foldersAbove, startingFiles } from '../../../checks/work.ts';
import { defineBuiltin } from '../../../core/builtin-feature.ts';
import { message } from '../../../core/events.ts';
import { defineEvent, type HookContext, stop } from '../../../core/feature.ts';
import { isFolder } from '../../../core/snapshots.ts';
import { shown } from '../../../util/paths.ts';
import { listed } from '../../../util/text.ts';
import * as prompts from './prompts.ts';

const globs = (description: string) =>
  z.array(z.string().min(1)).optional().meta({ placeholder: 'GLOB', description, accumulates: true });
const settings = {
  protect: globs('files to restore when the model finishes, whatever it has done to them'),
  unprotect: globs('tests and scripts that the model may change without a review'),
};

const warned = defineEvent('protect/warned', z.string());
const restored = defineEvent(
  'protect/put-back',
  z.array(z.string()),
  (names) => `Restored, since they are protected ("longrein diff --to STEP" has what they were): ${listed(names, 8)}`,
);

type CheckEdit = {
  step: number;
  paths: string[];
  what: string;
  outcome: 'restored' | Review['verdict'];
  by?: string;
  /** Of the concern, if it was reviewed. */
  digest?: string;
};

interface ProtectState {
  protect: string[];
  unprotect: string[];
  rule?: string;
  warnedOf: string[];
  edits: CheckEdit[];
}

type ProtectContext = HookContext<ProtectState>;

const isProtectedBy = ({ protect, unprotect }: Readonly<ProtectState>): ((path: string) => boolean) => {
  const [isNamed, isExempt] = [matcher(protect), matcher(unprotect)];
  return (path) => isNamed(path) && !isExempt(path);
};

/** A helper's changes to protected files are left out when its work is merged. */
const isInForce = ({ own, run }: ProtectContext): boolean => own.protect.length > 0 && !run.terms?.member;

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
      own.edits.push({ step: run.steps, paths: event.data, what: listed(event.data, 12), outcome: 'restored' });
    if (reviewed.is(event)) {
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
    const rule = own.protect.length > 0 && prompts.rule(own.protect);
    return { events: rule && rule !== own.rule ? [message('protect', rule)] : [] };
  },

  afterTool({ own, host: { workspace } }, { tool, readOnly, touched: [path] }) {
    if (!own.protect.length || readOnly || tool.target !== 'path' || !path) return {};
    const name = shown(workspace, path);
    if (own.warnedOf.includes(name) || !isProtectedBy(own)(name)) return {};
    return { events: [warned(name), message('protect', prompts.warning(name))] };
  },

  async prepareCheck(context) {
    const { own, run, host } = context;
    if (!isInForce(context)) return {};
    const { snapshots } = host.workspace;
    // A background job could change them again. And what is about to be overwritten may be the user's, so it is kept first.
    await host.workspace.endCommands();
    await host.record(endedCommands(null));
    await snapshots.take({ step: run.snapshotStep, by: 'run' }, { isThorough: true });
    const now = await snapshots.scan();
    if (!now) return {};

    const start = startingFiles(snapshots);
    const paths = fileChanges(start, now)
      .map(({ path }) => path)
      .filter(isProtectedBy(own));
    if (!paths.length) return {};
    // A protected folder may have been replaced by a link to another.
    const inTheWay = paths.flatMap(foldersAbove).filter((folder) => now.has(folder) && !isFolder(now.get(folder)));
    const failed = await snapshots.put(new Map([...inTheWay, ...paths].map((path) => [path, start.get(path)])));
    if (failed.length) return { verdict: stop('check-failed', prompts.cannotRestore(failed)) };
    // A project or a graph has no model whose answer could speak of what is gone.
    return { events: [restored(paths), ...(run.readsMessages ? [message('protect', prompts.restored(paths))] : [])] };
  },

  guards: (own, path) => own.protect.length > 0 && isProtectedBy(own)(path),
  pinned: (own) => own.rule,

  report({ edits }) {
    if (!edits.length) return undefined;
    const line = ({ step, what, outcome, by }: CheckEdit): string => {
      const standing = outcome === 'undecided' ? 'not decided' : by ? `${outcome} by ${by}` : outcome;
      return `At step ${step}, ${standing}: ${what}`;
    };
    return { label: 'Check edits', text: edits.map(line).join('\n'), value: byPath(edits) };
  },
});

/** One entry for each file and step, also where several concerns name the file. */
function byPath(edits: readonly CheckEdit[]): Record<string, string | number>[] {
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
