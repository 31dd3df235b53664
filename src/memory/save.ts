// Adding to memory. Whoever saves, secrets are masked, what is resident stays under its cap, and nothing is overwritten unasked.

import { masked } from '../core/secrets/masker.ts';
import { UsageError } from '../util/errors.ts';
import type { JsonObject } from '../util/json.ts';
import { grouped } from '../util/text.ts';
import { dayOf, type Entry, isLesson, listOf, type Scope, slugOf, textOf, withFields } from './entry.ts';
import type { Memory } from './memory.ts';

/** In characters: the preferences of one scope, which every run is given. */
export const PREFERENCES = 1600;
export const LONGEST_ENTRY = 8000;
const MOST_VOTES = 20;
const FEWEST_FAILURES = 3;

export interface Note {
  title: string;
  content: string;
  keywords?: string[];
  kind?: string;
  scope?: Scope;
  /** DOMAIN/TOPIC */
  topic?: string;
  /** The path of the entry that it corrects. */
  replaces?: string;
  source?: string;
  /** Refs in the source run's journal. */
  evidence?: string[];
}

export type Saved = { path: string; how: 'added' | 'merged' | 'corrected' | 'known' | 'proposed' };

/** What a preference takes of the cap. Its heading names its path, origin and date too. */
export const weightOf = (title: string, body: string): number => 2 * title.length + body.length + 70;

const now = (): string => new Date().toISOString().replace(/\.\d+/, '');

function freePath(memory: Memory, folder: string, title: string): string {
  for (let number = 1; ; number++) {
    const path = `${folder}/${slugOf(title)}${number > 1 ? `-${number}` : ''}.md`;
    if (!memory.has(path)) return path;
  }
}

/** Without `hasConsent`, a note for the user's scope is only proposed: one project must not be able to reach the others. */
export function save(memory: Memory, given: Note, { hasConsent = false } = {}): Promise<Saved> {
  const note = masked(given, memory.mask);
  const scope = (note.replaces?.split('/')[0] ?? note.scope ?? 'project') as Scope;
  return memory.locked(async () => {
    if (!memory.roots().has(scope))
      throw new UsageError(
        scope === 'team'
          ? 'There is no team memory here. Use the scope project.'
          : `There is no entry ${note.replaces}.`,
      );
    await memory.catalogue().follow();
    const sameTitle = memory
      .catalogue()
      .rows(`${memory.catalogue().inUse(scope)} AND lower(title) = lower(?)`, note.title.trim())[0];
    const oldPath = note.replaces ?? sameTitle?.path;
    const old = oldPath ? await memory.read(oldPath) : undefined;
    const kind = note.kind ?? old?.kind ?? 'fact';
    const content = note.content.trim();
    // The user has agreed to the words of a proposal, not to losing their own.
    const isCorrection = old && (note.replaces || (kind === 'preference' && !hasConsent));
    if (
      old &&
      !old.retired &&
      kind === old.kind &&
      (isCorrection ? old.body === content : `\n${old.body}\n`.includes(`\n${content}\n`))
    )
      return { path: old.path, how: 'known' };

    const isMerged = old && !isCorrection && old.body.length + content.length < LONGEST_ENTRY;
    const body = isMerged ? `${content}\n\nEarlier (${dayOf(old.updated)}):\n${old.body}` : content;
    if (kind === 'preference') await checkRoom(memory, scope, weightOf(note.title, body), old);
    if (scope === 'user' && !hasConsent) return propose(memory, note);
    const base = isMerged || isCorrection ? old : undefined;
    const { passed: _, failed: __, retired: ___, ...lasting } = base?.fields ?? {};
    const fields: JsonObject = {
      ...(isMerged ? old.fields : lasting),
      title: note.title.trim(),
      kind,
      keywords: [...new Set([...(base?.keywords ?? []), ...(note.keywords ?? [])])],
      source: note.source,
      evidence: note.evidence,
      created: base?.fields.created ?? now(),
      updated: now(),
    };
    const [domain = `${kind}s`, topic = 'general'] = (note.topic ?? '').split('/').filter(Boolean).map(slugOf);
    const path = base?.path ?? freePath(memory, `${scope}/${domain}/${topic}`, note.title);
    memory.write(path, await textOf({ fields, body }));
    return { path, how: isMerged ? 'merged' : base ? 'corrected' : 'added' };
  });
}

async function checkRoom(memory: Memory, scope: Scope, needed: number, old: Entry | undefined): Promise<void> {
  const rows = memory.catalogue().rows(`${memory.catalogue().inUse(scope)} AND kind = 'preference'`);
  const others = await Promise.all(rows.filter(({ path }) => path !== old?.path).map(({ path }) => memory.read(path)));
  const used = others.reduce((sum, { title, body }) => sum + weightOf(title, body), 0);
  const isShorter = old?.kind === 'preference' && needed <= weightOf(old.title, old.body);
  if (used + needed <= PREFERENCES || isShorter) return;
  const list = others.slice(0, 20).map(({ path, title }) => `\n- ${path}: ${title}`);
  throw new UsageError(
    `Not saved: every run is given the preferences, so they have room for ${grouped(PREFERENCES)} characters, and this would make ${grouped(used + needed)}. ` +
      `Shorten it, save it as a fact, or let it replace one:${list.join('')}`,
  );
}

async function propose(memory: Memory, { content, scope: _, ...rest }: Note): Promise<Saved> {
  const text = await textOf({ fields: { ...rest, from: memory.folder }, body: content.trim() });
  const first = `proposed/${slugOf(rest.title)}.md`;
  const path = memory.textAt(first) === text ? first : freePath(memory, 'proposed', rest.title);
  memory.write(path, text);
  return { path, how: 'proposed' };
}

export async function accept(memory: Memory, path: string): Promise<Saved> {
  if (!path.startsWith('proposed/')) throw new UsageError(`${path} is no proposal. "longrein memory list" shows them.`);
  const { title, body: content, keywords, source, fields } = await memory.read(path);
  const [kind, topic, replaces] = [fields.kind, fields.topic, fields.replaces].map((value) =>
    value ? String(value) : undefined,
  );
  const saved = await save(
    memory,
    { title, content, keywords, source, kind, topic, replaces, scope: 'user' },
    { hasConsent: true },
  );
  await memory.locked(async () => memory.write(path, undefined));
  return saved;
}

/** A run has one vote, however often it is resumed. Returns whether that has retired the lesson. */
export const vote = (memory: Memory, path: string, run: string, hasPassed: boolean): Promise<boolean> =>
  memory.locked(async () => {
    const entry = !memory.has(path) || path.startsWith('team/') ? undefined : await memory.read(path);
    if (!entry || !isLesson(entry.kind)) return false;
    const [passed = [], failed = []] = [true, false].map((side) =>
      [
        ...listOf(entry.fields[side ? 'passed' : 'failed']).filter((each) => each !== run),
        ...(side === hasPassed ? [run] : []),
      ].slice(-MOST_VOTES),
    );
    const keepsFailing = !hasPassed && failed.length >= FEWEST_FAILURES && failed.length > 2 * passed.length;
    const retired = keepsFailing
      ? `${failed.length} runs that were given it failed, and ${passed.length} passed.`
      : entry.fields.retired;
    const updated = entry.fields.updated ?? new Date(entry.updated).toISOString();
    memory.write(path, await withFields(memory.textAt(path) ?? '', { updated, passed, failed, retired }), {
      isVersion: false,
    });
    return keepsFailing;
  });
