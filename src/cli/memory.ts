// The `memory` commands.

import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { createTwoFilesPatch } from 'diff';
import { createAppContext } from '../app.ts';
import { loadExtensions } from '../extensions/installed.ts';
import { namesIn, readText } from '../formats/user-files.ts';
import { dream, forgetDreamsOf, undoDream } from '../memory/consolidate.ts';
import { embedMissing } from '../memory/embeddings.ts';
import { dayOf, SCOPES, type Scope } from '../memory/entry.ts';
import { statsOf } from '../memory/ledger.ts';
import type { Memory } from '../memory/memory.ts';
import { installOnnx } from '../memory/onnx.ts';
import { accept } from '../memory/save.ts';
import { contentsOf } from '../memory/store.ts';
import { modelFromKeys } from '../models/providers.ts';
import { asking, learnFrom, memoryAt } from '../runs/learning.ts';
import { findRun } from '../runs/runs.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { settingsSchema } from '../runtime/features.ts';
import { lazyFetch, openFromSettings } from '../runtime/models.ts';
import { homeOf, type RunSettings } from '../settings/settings.ts';
import { settingsAt } from '../settings/trust.ts';
import { UsageError } from '../util/errors.ts';
import { statOf } from '../util/paths.ts';
import { count, dollars, grouped, oneLine, table } from '../util/text.ts';
import { type Flags, settingsIn, wholeNumber } from './flags.ts';
import { print, printJson, say } from './output.ts';

async function withMemory(
  flags: Flags,
  use: (memory: Memory, settings: RunSettings, app: AppContext) => Promise<void>,
): Promise<void> {
  const app = createAppContext();
  app.masker.learn(app.folder, []);
  const { settings, warning } = await settingsAt(
    app,
    settingsSchema(app.builtins, await loadExtensions(app)),
    settingsIn(flags),
    flags.trust,
  );
  if (warning) say(warning);
  const memory = memoryAt(app, settings);
  await use(memory, settings, app).finally(memory.close);
}

function scopeIn({ scope }: Flags): Scope | undefined {
  if (scope === undefined || SCOPES.includes(scope as Scope)) return scope as Scope | undefined;
  throw new UsageError(`--scope is "${scope}": expected one of ${SCOPES.join(', ')}.`);
}

export const list = (flags: Flags): Promise<void> =>
  withMemory(flags, async (memory) => {
    const wanted = scopeIn(flags);
    const isWanted = (scope: string): boolean => scope === (wanted ?? scope);
    await memory.catalogue().follow();
    const proposed = isWanted('user') ? contentsOf(join(memory.home, 'memory', 'proposed')).files : [];
    const proposals = await Promise.all(proposed.map((name) => memory.read(`proposed/${name}`)));
    const rows = memory
      .catalogue()
      .rows('true ORDER BY folder, name')
      .filter(({ scope }) => isWanted(scope));
    const all = [...rows, ...proposals].map(({ path, title, kind, source, updated, retired, problem }) => ({
      path,
      title,
      kind,
      source,
      updated: dayOf(updated),
      retired,
      problem,
    }));
    if (flags.json) all.forEach(printJson);
    else if (all.length)
      print(
        table(
          all.map(({ path, kind, updated, title, retired }) => [
            path,
            retired ? 'retired' : kind,
            updated,
            oneLine(title, 80),
          ]),
        ),
      );
    else if (wanted) say(`There are no entries in the scope ${wanted}.`);
    else say(`Memory is empty. Runs add to it, and so can you: put Markdown files in ${memory.roots().get('user')}`);
    for (const { problem } of all) if (problem) say(problem);
    if (proposals.length)
      say(
        'What is under proposed/ is for all your projects. Read it with "longrein memory show PATH", then accept or forget it.',
      );
  });

export const search = (words: string[], flags: Flags): Promise<void> =>
  withMemory(flags, async (memory) => {
    const {
      kind,
      keyword: keywords,
      since,
      until,
      limit,
    } = flags as Flags & { kind?: string; keyword?: string[]; since?: string; until?: string; limit: string };
    const query = {
      query: words.join(' '),
      scope: scopeIn(flags),
      kinds: kind ? [kind.toLowerCase()] : undefined,
      keywords,
      since,
      until,
    };
    const { hits, note } = await memory.search({ ...query, limit: wholeNumber('--limit', limit) });
    for (const { path, title, kind, passage } of hits)
      flags.json ? printJson({ path, title, kind, passage }) : print(`${path}: ${title}\n  ${oneLine(passage, 600)}`);
    if (!hits.length) say('Nothing in memory matches.');
    if (note) say(note);
  });

export const show = (path: string, flags: Flags): Promise<void> =>
  withMemory(flags, async (memory) => {
    await memory.read(path);
    print(memory.textAt(path)?.trimEnd() ?? '');
    for (const name of flags.history ? namesIn(memory.historyOf(path)).reverse() : [])
      print(`\n=== Version ${Number.parseInt(name, 10)}\n${readText(join(memory.historyOf(path), name)).trimEnd()}`);
  });

export const edit = (path: string, flags: Flags): Promise<void> =>
  withMemory(flags, async (memory) => {
    const editor = process.env.VISUAL || process.env.EDITOR;
    await memory.locked(async () => {
      if (!editor) throw new UsageError(`EDITOR is not set. The file is ${memory.fileOf(path)}`);
      // Writing keeps the earlier version, and makes a new entry readable by its owner alone.
      memory.write(path, memory.textAt(path) ?? '');
    });
    const { status } = spawnSync('sh', ['-c', `${editor} "$1"`, 'sh', memory.fileOf(path)], { stdio: 'inherit' });
    process.exitCode = status === 0 ? 0 : 1;
    if (!statOf(memory.fileOf(path))?.size) {
      memory.write(path, undefined, { isVersion: false });
      return say(`The file is empty, so there is no entry ${path}.`);
    }
    const { problem } = await memory.read(path);
    if (problem) say(problem);
  });

export const forget = (paths: string[], flags: Flags): Promise<void> =>
  withMemory(flags, async (memory) => {
    for (const path of paths)
      if (!memory.has(path)) throw new UsageError(`There is no entry ${path}, so nothing was forgotten.`);
    await memory.locked(async () => {
      await forgetDreamsOf(memory, paths);
      for (const path of paths) {
        memory.write(path, undefined, { isVersion: false });
        rmSync(memory.historyOf(path), { recursive: true, force: true });
      }
    });
    await memory.catalogue().follow();
    memory.catalogue().scrub();
    say(
      `Forgot ${count(paths.length, 'entry', 'entries')}, earlier versions included. What a run has seen stays in its journal.`,
    );
  });

export const acceptProposals = (paths: string[], flags: Flags): Promise<void> =>
  withMemory(flags, async (memory) => {
    for (const path of paths) say(`Now in ${(await accept(memory, path)).path}`);
  });

export const index = (flags: Flags): Promise<void> =>
  withMemory(flags, async (memory, { embeddingModel, embeddingUrl }, { home, env }) => {
    if (embeddingModel && !embeddingUrl) await installOnnx(home, String(embeddingModel), env, lazyFetch(env), say);
    await memory.catalogue().follow();
    if (memory.embedder)
      await embedMissing(memory.catalogue(), memory.embedder).catch((error) => {
        throw new UsageError(`The embeddings failed: ${error.message}`);
      });
    say(
      `The index has ${count(memory.catalogue().rows().length, 'entry', 'entries')}${memory.embedder ? ', with embeddings' : ''}.`,
    );
  });

export async function learn(name: string): Promise<void> {
  const app = createAppContext();
  const paths = await learnFrom(app, await findRun(app, name), { isAsked: true }).catch((error) => {
    throw new UsageError(`No lesson was drawn: ${error.message}`);
  });
  paths.forEach(print);
  if (!paths.length) say('The run has nothing new to teach.');
}

export const dreamCommand = (flags: Flags): Promise<void> =>
  withMemory(flags, async (memory, given, { env }) => {
    if (flags.undo) {
      const { undone, left } = await undoDream(memory);
      return say(
        `${count(undone, 'change')} undone.${left.length ? ` These have changed since, and are left: ${left.join(', ')}` : ''}`,
      );
    }
    const settings = { ...given, model: given.model ?? modelFromKeys(env).id };
    const model = await openFromSettings(settings.model, settings, { env, home: homeOf(env) });
    let [tokens, changes] = [0, 0];
    const ask = asking(model, 'dream', (result) => {
      tokens += result.usage.input + result.usage.output;
      if ('failure' in result && result.failure.kind !== 'broken-reply')
        throw new UsageError(`${model.id} failed, so the dream stops here: ${result.failure.message}`);
    });
    const options = {
      scope: scopeIn(flags) ?? 'project',
      ask,
      most: wholeNumber('--limit', String(flags.limit)),
      isDryRun: flags.dryRun === true,
    };
    for await (const { path, before = '', after = '' } of dream(memory, options)) {
      changes++;
      print(createTwoFilesPatch(path, path, before, after).replace(/^(?:Index.*\n)?=+\n/, ''));
    }
    const wayBack = changes && !flags.dryRun ? ' To take them back: longrein memory dream --undo' : '';
    say(`${count(changes, 'change')} ${flags.dryRun ? 'would be ' : ''}made, for ${count(tokens, 'token')}.${wayBack}`);
  });

export function stats(flags: Flags): void {
  const all = statsOf(createAppContext().home);
  const { runs, saved, searched, learning } = all;
  const group = ({ checked, passed, meanTokens }: typeof all.withLesson): string =>
    checked
      ? `${passed} of ${count(checked, 'checked run')} passed, at ${grouped(meanTokens ?? 0)} tokens on average`
      : 'no checked runs';
  const rows = [
    ['Runs', `${runs}: ${saved} saved, ${searched} searched`],
    ['With a lesson', group(all.withLesson)],
    ['Without', group(all.withoutLesson)],
    [
      'Learning',
      `${count(learning.lessons, 'lesson')} from ${count(learning.runs, 'run')}, for ${count(learning.tokens, 'token')}${learning.cost ? ` (${dollars(learning.cost)})` : ''}`,
    ],
  ];
  flags.json
    ? printJson(all)
    : print(`${table(rows)}\n\nThe two groups had different tasks, so a difference is a hint and no proof.`);
}
