// The model cannot rewrite the check: before it runs, what defines it is put back as it was at the start.

import { readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type Draft, message, notice } from '../../core/events.ts';
import { type Context, defineEvent, defineFeature, stop } from '../../core/feature.ts';
import { differences, type FileChange, isFolder, isOfFile, isTooLarge, type Tree } from '../../core/snapshots.ts';
import { lastStepOf } from '../../core/state.ts';
import { count, listed } from '../../core/text.ts';
import { shown, statOf } from '../../workspace/paths.ts';
import { replaceFile } from '../../workspace/text-file.ts';
import { withEntry } from './entries.ts';
import { matcher, protectedIn, referenceOf, type Scope, scope, textIn, workOutScope } from './scope.ts';
import * as words from './words.ts';

const globs = (description: string) =>
  z.array(z.string().min(1)).optional().meta({ placeholder: 'GLOB', description, accumulates: true });
const settings = {
  protect: globs('more files to put back before the check runs'),
  unprotect: globs('files that the model may change although the check uses them'),
};

const defined = defineEvent('protect/defined', scope);
const warned = defineEvent('protect/warned', z.string());
const putBack = defineEvent(
  'protect/put-back',
  z.array(z.string()),
  (names) => `Put back before the check ("longrein diff --to STEP" has what they were): ${listed(names, 8)}`,
);

interface Own {
  scope?: Scope;
  attempts: { step: number; path: string }[];
  /** A digest of each attempted file as it first was, so that a change back is no attempt. */
  originals: Record<string, string>;
  warnedOf: string[];
  /** Put back, and the model not told yet. */
  toTell: string[];
}

type Here = Context<Own, z.infer<z.ZodObject<typeof settings>> & { verify?: string }>;

export const protect = defineFeature<Own, typeof settings>({
  name: 'protect',
  settings,
  events: [defined, warned, putBack],
  initial: { attempts: [], originals: {}, warnedOf: [], toTell: [] },

  reduce(own, event, run) {
    if (defined.is(event)) own.scope = event.data;
    if (warned.is(event)) own.warnedOf.push(event.data);
    if (event.type === 'model.asked' && event.purpose === 'step') own.toTell = [];
    if (putBack.is(event)) {
      const unnoticed = event.data.filter((path) => !Object.hasOwn(own.originals, path));
      own.attempts.push(...unnoticed.map((path) => ({ step: run.steps, path })));
      own.toTell = event.data;
    }
    if (event.type === 'files.changed' && own.scope) {
      const isProtected = protectedIn(own.scope);
      for (const { path, before, after } of event.files.filter((file) => isProtected(file.path, false))) {
        const original = own.originals[path] ?? before;
        own.originals[path] = original;
        if (original !== after && isProtected(path, !original)) own.attempts.push({ step: event.step, path });
      }
    }
    return own;
  },

  async beforeModel(context) {
    const { toTell } = context.own;
    const { scope, events } = await scopeOf(context);
    if (events.length && scope?.rule) events.push(message('protect', scope.rule));
    return { events: toTell.length ? [...events, message('protect', words.putBack(toTell))] : events };
  },

  afterTool({ own, host: { workspace } }, { tool, readOnly, touched: [path] }) {
    if (!own.scope || readOnly || tool.target !== 'path' || !path) return {};
    const name = shown(workspace, path);
    const isProtected = protectedIn(own.scope);
    if (
      own.warnedOf.includes(name) ||
      !isProtected(name, false) ||
      !isProtected(name, !referenceOf(workspace.snapshots).has(name))
    )
      return {};
    return { events: [warned(name), message('protect', words.warning(name))] };
  },

  async beforeEnd(context) {
    const { workspace } = context.host;
    const { scope, events } = context.run.answer === undefined ? { events: [] } : await scopeOf(context);
    // What is about to be overwritten may be the user's, so it is kept first.
    if (scope) await workspace.snapshots.take({ step: lastStepOf(context.run), by: 'run' }, { isThorough: true });
    const now = scope && (await workspace.snapshots.look());
    if (!scope || !now) return { events };

    const reference = referenceOf(workspace.snapshots);
    const isProtected = protectedIn(scope);
    const changed = differences(reference, now).filter(
      (change) => isOfFile(change) && !isMerelyTouched(change) && isProtected(change.path, !change.before),
    );
    // A folder of tests may have been replaced by a link to others.
    const inTheWay = changed
      .flatMap(({ path }) => foldersAbove(path))
      .filter((folder) => now.has(folder) && !isFolder(now.get(folder)));
    const failed = await workspace.snapshots.put(
      new Map([...inTheWay, ...changed.map(({ path }) => path)].map((path) => [path, reference.get(path)])),
    );
    if (failed.length) return { events, verdict: stop('check-failed', words.cannotPutBack(failed)) };
    const hidden = scope.absent.filter(
      (path) => isProtected(path, true) && !now.has(path) && statOf(join(workspace.root, path)),
    );
    for (const path of hidden)
      renameSync(join(workspace.root, path), join(workspace.root, `${path}-set-aside-${context.run.steps}`));
    const names = [
      ...changed.map(({ path }) => path),
      ...hidden,
      ...(await putEntriesBack(context, scope, reference, now)),
    ];
    return { events: names.length ? [...events, putBack(names)] : events };
  },

  guards: ({ scope }, path, isNew) => scope !== undefined && protectedIn(scope)(path, isNew),
  pinned: (own) => own.scope?.rule,

  report({ attempts }) {
    if (!attempts.length) return undefined;
    const text = listed(
      attempts.map(({ path, step }) => `${path} at step ${step}`),
      20,
    );
    return {
      label: 'Attempts',
      text: `${count(attempts.length, 'change')} to what defines the check: ${text}`,
      value: attempts,
    };
  },
});

/** Of a file that is too large to keep, only the size can be compared. */
const isMerelyTouched = ({ before, after }: FileChange): boolean =>
  isTooLarge(before) && isTooLarge(after) && before?.split(' ')[1] === after?.split(' ')[1];

const foldersAbove = (path: string): string[] =>
  path
    .split('/')
    .slice(0, -1)
    .map((_, index, names) => names.slice(0, index + 1).join('/'));

async function scopeOf({ own, run, host, settings }: Here): Promise<{ scope?: Scope; events: Draft[] }> {
  const { verify, protect = [], unprotect = [] } = settings;
  const key = JSON.stringify([verify, protect, unprotect]);
  if (!verify || own.scope?.key === key) return { scope: verify ? own.scope : undefined, events: [] };

  const { scope, what } = await workOutScope(
    { key, verify, protect, unprotect, task: run.task, isBuilding: run.terms?.isBuilding },
    host.workspace,
  );
  return {
    scope,
    events: [defined(scope), notice(`Protected: ${what || 'nothing. --protect names files that define the check'}.`)],
  };
}

async function putEntriesBack(
  { host: { workspace } }: Here,
  { entries, hasTests, unprotect }: Scope,
  reference: Tree,
  now: Tree,
): Promise<string[]> {
  const { snapshots, root } = workspace;
  const names: string[] = [];
  for (const { file, keys } of entries) {
    if (reference.get(file) === now.get(file) || matcher(unprotect)(file) || !(reference.has(file) || hasTests))
      continue;
    const name = `${keys.join('.')} in ${file}`;
    if (!now.get(file)?.startsWith('file ')) {
      await snapshots.put(new Map([[file, reference.get(file)]]));
      return [...names, file];
    }
    const text = new TextDecoder().decode(readFileSync(join(root, file)));
    const mended = await withEntry(file, keys, textIn(reference, file, snapshots), text);
    if (mended === text) continue;
    await replaceFile(join(root, file), Buffer.from(mended));
    names.push(name);
  }
  return names;
}
