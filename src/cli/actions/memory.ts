// The `memory` commands: read, edit and maintain long-term memory.

import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { createTwoFilesPatch } from 'diff';
import { createAppContext } from '../../app.ts';
import { loadExtensions } from '../../extensions/installed.ts';
import { namesIn, readText } from '../../formats/user-files.ts';
import { dream, forgetDreamsOf, undoDream } from '../../memory/consolidate.ts';
import { embedMissing } from '../../memory/embeddings.ts';
import { dayOf, SCOPES, type Scope } from '../../memory/entry.ts';
import { statsOf } from '../../memory/ledger.ts';
import type { Memory } from '../../memory/memory.ts';
import { installOnnx } from '../../memory/onnx.ts';
import { accept } from '../../memory/save.ts';
import { contentsOf } from '../../memory/store.ts';
import { modelFromKeys } from '../../models/providers.ts';
import { createAsk, learnFrom, memoryAt } from '../../runs/learning.ts';
import { findRun } from '../../runs/runs.ts';
import type { AppContext } from '../../runtime/contracts.ts';
import { settingsSchema } from '../../runtime/features.ts';
import { lazyFetch, openFromSettings } from '../../runtime/models.ts';
import { homeOf } from '../../settings/folders.ts';
import type { RunSettings } from '../../settings/settings.ts';
import { settingsAt } from '../../settings/trust.ts';
import { UsageError } from '../../util/errors.ts';
import { statOf } from '../../util/paths.ts';
import { count, dollars, grouped, oneLine, table } from '../../util/text.ts';
import { type Flags, parseWholeNumber, settingsFromFlags } from '../flags.ts';
import { print, printJson, printStderr } from '../output.ts';

async function withMemory(
  flags: Flags,
  use: (memory: Memory, settings: RunSettings, app: AppContext) => Promise<void>,
): Promise<void> {
  const app = createAppContext();
  app.masker.learn(app.folder, []);
  const { settings, warning } = await settingsAt(
    app,
    settingsSchema(app.builtins, await loadExtensions(app)),
    settingsFromFlags(flags),
    flags.trust,
  );
  if (warning) printStderr(warning);
  const memory = memoryAt(app, settings);
  await use(memory, settings, app).finally(memory.close);
}

function parseScope({ scope }: Flags): Scope | undefined {
  if (scope === undefined || SCOPES.includes(scope as Scope)) return scope as Scope | undefined;
  throw new UsageError(`--scope is "${scope}": expected one of ${SCOPES.join(', ')}.`);
}

export const listCommand = (flags: Flags): Promise<void> =>
  withMemory(flags, async (memory) => {
    const wanted = parseScope(flags);
    const isWanted = (scope: string): boolean => wanted === undefined || scope === wanted;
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
    else if (wanted) printStderr(`There are no entries in the scope ${wanted}.`);
    else
      printStderr(
        `Memory is empty. Runs add to it, and so can you: put Markdown files in ${memory.roots().get('user')}`,
      );
    for (const { problem } of all) if (problem) printStderr(problem);
    if (proposals.length)
      printStderr(
        'What is under proposed/ is for all your projects. Read it with "longrein memory show PATH", then accept or forget it.',
      );
  });

export const searchCommand = (words: string[], flags: Flags): Promise<void> =>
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
      scope: parseScope(flags),
      kinds: kind ? [kind.toLowerCase()] : undefined,
      keywords,
      since,
      until,
    };
    const { hits, note } = await memory.search({ ...query, limit: parseWholeNumber('--limit', limit) });
    for (const { path, title, kind, passage } of hits) {
      if (flags.json) printJson({ path, title, kind, passage });
      else print(`${path}: ${title}\n  ${oneLine(passage, 600)}`);
    }
    if (!hits.length) printStderr('Nothing in memory matches.');
    if (note) printStderr(note);
  });

export const showCommand = (path: string, flags: Flags): Promise<void> =>
  withMemory(flags, async (memory) => {
    await memory.read(path);
    print(memory.textAt(path)?.trimEnd() ?? '');
    if (!flags.history) return;
    for (const name of namesIn(memory.historyOf(path)).reverse())
      print(`\n=== Version ${Number.parseInt(name, 10)}\n${readText(join(memory.historyOf(path), name)).trimEnd()}`);
  });

export const editCommand = (path: string, flags: Flags): Promise<void> =>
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
      return printStderr(`The file is empty, so there is no entry ${path}.`);
    }
    const { problem } = await memory.read(path);
    if (problem) printStderr(problem);
  });

export const forgetCommand = (paths: string[], flags: Flags): Promise<void> =>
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
    printStderr(
      `Forgot ${count(paths.length, 'entry', 'entries')}, earlier versions included. What a run has seen stays in its journal.`,
    );
  });

export const acceptCommand = (paths: string[], flags: Flags): Promise<void> =>
  withMemory(flags, async (memory) => {
    for (const path of paths) printStderr(`Now in ${(await accept(memory, path)).path}`);
  });

export const indexCommand = (flags: Flags): Promise<void> =>
  withMemory(flags, async (memory, { embeddingModel, embeddingUrl }, { home, env }) => {
    if (embeddingModel && !embeddingUrl)
      await installOnnx(home, String(embeddingModel), env, lazyFetch(env), printStderr);
    await memory.catalogue().follow();
    if (memory.embedder)
      await embedMissing(memory.catalogue(), memory.embedder).catch((error) => {
        throw new UsageError(`The embeddings failed: ${error.message}`);
      });
    printStderr(
      `The index has ${count(memory.catalogue().rows().length, 'entry', 'entries')}${memory.embedder ? ', with embeddings' : ''}.`,
    );
  });

export async function learnCommand(name: string): Promise<void> {
  const app = createAppContext();
  const paths = await learnFrom(app, await findRun(app, name), { isAsked: true }).catch((error) => {
    throw new UsageError(`No lesson was drawn: ${error.message}`);
  });
  paths.forEach(print);
  if (!paths.length) printStderr('The run has nothing new to teach.');
}

export const dreamCommand = (flags: Flags): Promise<void> =>
  withMemory(flags, async (memory, given, { env }) => {
    if (flags.undo) {
      const { undone, left } = await undoDream(memory);
      return printStderr(
        `${count(undone, 'change')} undone.${left.length ? ` These have changed since, and are left: ${left.join(', ')}` : ''}`,
      );
    }
    const settings = { ...given, model: given.model ?? modelFromKeys(env).id };
    const model = await openFromSettings(settings.model, settings, { env, home: homeOf(env) });
    let tokens = 0;
    let changes = 0;
    const ask = createAsk(model, 'dream', (result) => {
      tokens += result.usage.input + result.usage.output;
      if ('failure' in result && result.failure.kind !== 'broken-reply')
        throw new UsageError(`${model.id} failed, so the dream stops here: ${result.failure.message}`);
    });
    const options = {
      scope: parseScope(flags) ?? 'project',
      ask,
      most: parseWholeNumber('--limit', String(flags.limit)),
      isDryRun: flags.dryRun === true,
    };
    for await (const { path, before = '', after = '' } of dream(memory, options)) {
      changes++;
      print(createTwoFilesPatch(path, path, before, after).replace(/^(?:Index.*\n)?=+\n/, ''));
    }
    const undoHint = changes && !flags.dryRun ? ' To take them back: longrein memory dream --undo' : '';
    printStderr(
      `${count(changes, 'change')} ${flags.dryRun ? 'would be ' : ''}made, for ${count(tokens, 'token')}.${undoHint}`,
    );
  });

export function statsCommand(flags: Flags): void {
  const all = statsOf(createAppContext().home);
  const { runs, saved, searched, learning } = all;
  const formatGroup = ({ checked, passed, meanTokens }: typeof all.withLesson): string =>
    checked
      ? `${passed} of ${count(checked, 'checked run')} passed, at ${grouped(meanTokens ?? 0)} tokens on average`
      : 'no checked runs';
  const rows = [
    ['Runs', `${runs}: ${saved} saved, ${searched} searched`],
    ['With a lesson', formatGroup(all.withLesson)],
    ['Without', formatGroup(all.withoutLesson)],
    [
      'Learning',
      `${count(learning.lessons, 'lesson')} from ${count(learning.runs, 'run')}, for ${count(learning.tokens, 'token')}${learning.cost ? ` (${dollars(learning.cost)})` : ''}`,
    ],
  ];
  if (flags.json) printJson(all);
  else print(`${table(rows)}\n\nThe two groups had different tasks, so a difference is a hint and no proof.`);
}
