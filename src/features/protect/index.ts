// The model cannot rewrite the check: before it runs, what defines it is put back as it was at the start.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import { type Draft, message, notice } from '../../core/events.ts';
import { type Context, defineEvent, defineFeature } from '../../core/feature.ts';
import { baselineOf, differences, isFolder, isOfFile, type Snapshots, type Tree } from '../../core/snapshots.ts';
import { count, listed } from '../../core/text.ts';
import { shown } from '../../workspace/paths.ts';
import { replaceFile } from '../../workspace/text-file.ts';
import { definition, definitionOf, TESTS } from './definition.ts';
import { withEntry } from './entries.ts';
import * as words from './words.ts';

const globs = (description: string) =>
  z.array(z.string().min(1)).optional().meta({ placeholder: 'GLOB', description, accumulates: true });
const settings = {
  protect: globs('more files to put back before the check runs'),
  unprotect: globs('files that the model may change although the check uses them'),
};

/** `key` names the settings that it was worked out for. */
const scope = definition.extend({
  key: z.string(),
  rule: z.string(),
  hasTests: z.boolean(),
  protect: z.array(z.string()),
  unprotect: z.array(z.string()),
});
type Scope = z.infer<typeof scope>;

const defined = defineEvent('protect/defined', scope);
const warned = defineEvent('protect/warned', z.string());
const putBack = defineEvent(
  'protect/put-back',
  z.array(z.string()),
  (names) => `Put back before the check: ${listed(names, 8)}`,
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

/** A name without a slash is for any folder, and a folder is for all that is in it. */
const matcher = (patterns: readonly string[]): ((path: string) => boolean) =>
  picomatch(
    patterns
      .map((each) => each.replace(/^\.\/|\/$/g, ''))
      .flatMap((each) => [each, `${each}/**`, ...(each.includes('/') ? [] : [`**/${each}`])]),
    { dot: true },
  );

function protectedIn({
  named,
  runners,
  hasTests,
  protect,
  unprotect,
}: Scope): (path: string, isNew: boolean) => boolean {
  const [isTest, isRunners] = [TESTS, runners].map((patterns) => picomatch(patterns, { dot: true }));
  const [isAdded, isExempt] = [matcher(protect), matcher(unprotect)];
  // In a project that has no tests yet, setting the runner up is part of the work.
  return (path, isNew) =>
    !isExempt(path) &&
    Boolean(
      isAdded(path) ||
        (isNew ? hasTests && isRunners?.(path) : named.includes(path) || isTest?.(path) || isRunners?.(path)),
    );
}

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
    const now = scope && (await workspace.snapshots.look({ isThorough: true }));
    if (!scope || !now) return { events };

    const reference = referenceOf(workspace.snapshots);
    const isProtected = protectedIn(scope);
    const changed = differences(reference, now).filter(
      (change) => isOfFile(change) && isProtected(change.path, !change.before),
    );
    // A folder of tests may have been replaced by a link to others.
    const inTheWay = changed
      .flatMap(({ path }) => foldersAbove(path))
      .filter((folder) => now.has(folder) && !isFolder(now.get(folder)));
    const failed = await workspace.snapshots.put(
      new Map([...inTheWay, ...changed.map(({ path }) => path)].map((path) => [path, reference.get(path)])),
    );
    const names = [...changed.map(({ path }) => path), ...(await putEntriesBack(context, scope, reference, now))];
    if (names.length) events.push(putBack(names));
    return { events: failed.length ? [...events, message('protect', words.cannotPutBack(failed))] : events };
  },

  pinned: (own) => own.scope?.rule,

  report({ attempts }) {
    if (!attempts.length) return undefined;
    const text = listed(
      attempts.map(({ path, step }) => `${path} at step ${step}`),
      20,
    );
    return {
      label: 'Protected',
      text: `${count(attempts.length, 'change')} to what defines the check: ${text}`,
      value: attempts,
    };
  },
});

const foldersAbove = (path: string): string[] =>
  path
    .split('/')
    .slice(0, -1)
    .map((_, index, names) => names.slice(0, index + 1).join('/'));

/** The files at the start, with what the user has changed since, while the run was stopped. */
function referenceOf(snapshots: Snapshots): Tree {
  const start = baselineOf(snapshots)?.number ?? -1;
  const tree = new Map(snapshots.treeAt(start));
  for (const { number } of snapshots
    .list()
    .filter((snapshot) => snapshot.by === 'outside' && snapshot.number > start)) {
    for (const { path, after } of snapshots.changesIn(number)) after ? tree.set(path, after) : tree.delete(path);
  }
  return tree;
}

function textIn(tree: Tree, path: string, snapshots: Snapshots): string {
  const thing = tree.get(path);
  return thing?.startsWith('file ') ? new TextDecoder().decode(snapshots.content(thing)) : '';
}

async function scopeOf({ own, run, host, settings }: Here): Promise<{ scope?: Scope; events: Draft[] }> {
  const { verify, protect = [], unprotect = [] } = settings;
  const { snapshots } = host.workspace;
  const key = JSON.stringify([verify, protect, unprotect]);
  if (!verify || own.scope?.key === key) return { scope: verify ? own.scope : undefined, events: [] };

  await snapshots.look();
  const reference = referenceOf(snapshots);
  const files = [...reference].flatMap(([path, thing]) => (isFolder(thing) ? [] : [path]));
  const has = (path: string): boolean => reference.has(path) && !isFolder(reference.get(path));
  const found = await definitionOf(verify, {
    task: run.task,
    has,
    textOf: (path) => textIn(reference, path, snapshots),
  });
  const isTest = picomatch(TESTS, { dot: true });
  const draft = { ...found, key, rule: '', hasTests: files.some((path) => isTest(path)), protect, unprotect };

  const isProtected = protectedIn(draft);
  const existing = files.filter((path) => isProtected(path, false));
  const tests = new Set(existing.filter((path) => isTest(path) && !found.named.includes(path)));
  const entries = found.entries.filter(({ file }) => has(file) && !matcher(unprotect)(file));
  const parts = [
    listed(
      existing.filter((path) => !tests.has(path) || tests.size < 4),
      8,
    ),
    tests.size >= 4 && count(tests.size, 'test file'),
    listed(
      entries
        .filter(({ keys }) => !/^(?:pre|post)/.test(keys[1] ?? ''))
        .map(({ file, keys }) => `${keys.join('.')} in ${file}`),
      6,
    ),
    draft.hasTests && found.runners.length > 0 && "the test runner's configuration",
  ];
  const what = parts.filter(Boolean).join('; ');
  const scope = { ...draft, rule: what && words.rule(what) };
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
