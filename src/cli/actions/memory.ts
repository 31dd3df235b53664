// The `memory` commands: read, edit and maintain long-term memory.

import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { createTwoFilesPatch } from 'diff';
import { createAppContext } from '../../app.ts';
import { loadExtensions } from '../../extensions/installed.ts';
import { listNames, readText } from '../../formats/user-files.ts';
import { consolidate, removeFromUndoLogs, undoConsolidation } from '../../memory/consolidate.ts';
import { embedMissing } from '../../memory/embeddings.ts';
import { formatDay, MEMORY_SCOPES, type MemoryScope } from '../../memory/entry.ts';
import { readMemoryStats } from '../../memory/ledger.ts';
import type { Memory } from '../../memory/memory.ts';
import { installOnnx } from '../../memory/onnx.ts';
import { acceptProposal } from '../../memory/save.ts';
import { listMemoryDirectory } from '../../memory/store.ts';
import { modelFromKeys } from '../../models/endpoint.ts';
import { createAsk, learnFrom, openAppMemory } from '../../runs/learning.ts';
import { findRun } from '../../runs/runs.ts';
import type { AppContext } from '../../runtime/contracts.ts';
import { settingsSchema } from '../../runtime/features.ts';
import { lazyFetch, openModelFromSettings } from '../../runtime/models.ts';
import { dataDirectory } from '../../settings/folders.ts';
import type { RunSettings } from '../../settings/settings.ts';
import { loadSettings } from '../../settings/trust.ts';
import { UsageError } from '../../util/errors.ts';
import { statOf } from '../../util/paths.ts';
import { formatDollars, formatNumber, formatTable, oneLine, pluralize } from '../../util/text.ts';
import { type Flags, parseWholeNumber, settingsFromFlags } from '../flags.ts';
import { print, printJson, printStderr } from '../output.ts';

async function withMemory(
  flags: Flags,
  use: (memory: Memory, settings: RunSettings, app: AppContext) => Promise<void>,
): Promise<void> {
  const app = createAppContext();
  app.masker.learn(app.folder, []);
  const { settings, warning } = await loadSettings(
    app,
    settingsSchema(app.builtins, await loadExtensions(app)),
    settingsFromFlags(flags),
    flags.trust,
  );
  if (warning) printStderr(warning);
  const memory = openAppMemory(app, settings);
  await use(memory, settings, app).finally(memory.close);
}

function parseScope({ scope }: Flags): MemoryScope | undefined {
  if (scope === undefined || MEMORY_SCOPES.includes(scope as MemoryScope)) return scope as MemoryScope | undefined;
  throw new UsageError(`--scope is "${scope}": expected one of ${MEMORY_SCOPES.join(', ')}.`);
}

export const listCommand = (flags: Flags): Promise<void> =>
  withMemory(flags, async (memory) => {
    const wanted = parseScope(flags);
    const isWanted = (scope: string): boolean => wanted === undefined || scope === wanted;
    await memory.searchIndex().sync();
    const proposed = isWanted('user') ? listMemoryDirectory(join(memory.home, 'memory', 'proposed')).files : [];
    const proposals = await Promise.all(proposed.map((name) => memory.read(`proposed/${name}`)));
    const rows = memory
      .searchIndex()
      .rows('true ORDER BY folder, name')
      .filter(({ scope }) => isWanted(scope));
    const all = [...rows, ...proposals].map(({ path, title, kind, source, updated, retired, problem }) => ({
      path,
      title,
      kind,
      source,
      updated: formatDay(updated),
      retired,
      problem,
    }));
    if (flags.json) all.forEach(printJson);
    else if (all.length)
      print(
        formatTable(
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
    print(memory.readText(path)?.trimEnd() ?? '');
    if (!flags.history) return;
    for (const name of listNames(memory.historyDirectory(path)).reverse())
      print(
        `\n=== Version ${Number.parseInt(name, 10)}\n${readText(join(memory.historyDirectory(path), name)).trimEnd()}`,
      );
  });

export const editCommand = (path: string, flags: Flags): Promise<void> =>
  withMemory(flags, async (memory) => {
    const editor = process.env.VISUAL || process.env.EDITOR;
    await memory.withLock(async () => {
      if (!editor) throw new UsageError(`EDITOR is not set. The file is ${memory.fileOf(path)}`);
      // Writing keeps the earlier version, and makes a new entry readable by its owner alone.
      memory.write(path, memory.readText(path) ?? '');
    });
    const { status } = spawnSync('sh', ['-c', `${editor} "$1"`, 'sh', memory.fileOf(path)], { stdio: 'inherit' });
    process.exitCode = status === 0 ? 0 : 1;
    if (!statOf(memory.fileOf(path))?.size) {
      memory.write(path, undefined, { keepsHistory: false });
      return printStderr(`The file is empty, so there is no entry ${path}.`);
    }
    const { problem } = await memory.read(path);
    if (problem) printStderr(problem);
  });

export const forgetCommand = (paths: string[], flags: Flags): Promise<void> =>
  withMemory(flags, async (memory) => {
    for (const path of paths)
      if (!memory.has(path)) throw new UsageError(`There is no entry ${path}, so nothing was forgotten.`);
    await memory.withLock(async () => {
      await removeFromUndoLogs(memory, paths);
      for (const path of paths) {
        memory.write(path, undefined, { keepsHistory: false });
        rmSync(memory.historyDirectory(path), { recursive: true, force: true });
      }
    });
    await memory.searchIndex().sync();
    memory.searchIndex().scrub();
    printStderr(
      `Forgot ${pluralize(paths.length, 'entry', 'entries')}, earlier versions included. What a run has seen stays in its journal.`,
    );
  });

export const acceptCommand = (paths: string[], flags: Flags): Promise<void> =>
  withMemory(flags, async (memory) => {
    for (const path of paths) printStderr(`Now in ${(await acceptProposal(memory, path)).path}`);
  });

export const indexCommand = (flags: Flags): Promise<void> =>
  withMemory(flags, async (memory, { embeddingModel, embeddingUrl }, { home, env }) => {
    if (embeddingModel && !embeddingUrl)
      await installOnnx(home, String(embeddingModel), env, lazyFetch(env), printStderr);
    await memory.searchIndex().sync();
    if (memory.embedder)
      await embedMissing(memory.searchIndex(), memory.embedder).catch((error) => {
        throw new UsageError(`The embeddings failed: ${error.message}`);
      });
    printStderr(
      `The index has ${pluralize(memory.searchIndex().rows().length, 'entry', 'entries')}${memory.embedder ? ', with embeddings' : ''}.`,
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
      const { undone, left } = await undoConsolidation(memory);
      return printStderr(
        `${pluralize(undone, 'change')} undone.${left.length ? ` These have changed since, and are left: ${left.join(', ')}` : ''}`,
      );
    }
    const settings = { ...given, model: given.model ?? modelFromKeys(env).id };
    const model = await openModelFromSettings(settings.model, settings, { env, home: dataDirectory(env) });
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
      maxRequests: parseWholeNumber('--limit', String(flags.limit)),
      isDryRun: flags.dryRun === true,
    };
    for await (const { path, before = '', after = '' } of consolidate(memory, options)) {
      changes++;
      print(createTwoFilesPatch(path, path, before, after).replace(/^(?:Index.*\n)?=+\n/, ''));
    }
    const undoHint = changes && !flags.dryRun ? ' To take them back: longrein memory dream --undo' : '';
    printStderr(
      `${pluralize(changes, 'change')} ${flags.dryRun ? 'would be ' : ''}made, for ${pluralize(tokens, 'token')}.${undoHint}`,
    );
  });

export function statsCommand(flags: Flags): void {
  const all = readMemoryStats(createAppContext().home);
  const { runs, saved, searched, learning } = all;
  const formatGroup = ({ checked, passed, meanTokens }: typeof all.withLesson): string =>
    checked
      ? `${passed} of ${pluralize(checked, 'checked run')} passed, at ${formatNumber(meanTokens ?? 0)} tokens on average`
      : 'no checked runs';
  const rows = [
    ['Runs', `${runs}: ${saved} saved, ${searched} searched`],
    ['With a lesson', formatGroup(all.withLesson)],
    ['Without', formatGroup(all.withoutLesson)],
    [
      'Learning',
      `${pluralize(learning.lessons, 'lesson')} from ${pluralize(learning.runs, 'run')}, for ${pluralize(learning.tokens, 'token')}${learning.cost ? ` (${formatDollars(learning.cost)})` : ''}`,
    ],
  ];
  if (flags.json) printJson(all);
  else print(`${formatTable(rows)}\n\nThe two groups had different tasks, so a difference is a hint and no proof.`);
}
