// Saves entries to memory, and records votes on lessons. Every save masks secrets, keeps the preferences within their
// limit, and overwrites an entry only when it is a correction.
import { maskStrings } from '../core/secrets/masker.ts';
import { UsageError } from '../util/errors.ts';
import type { JsonObject } from '../util/json.ts';
import { formatNumber } from '../util/text.ts';
import {
  formatDay,
  formatEntry,
  isLesson,
  type MemoryEntry,
  type MemoryScope,
  parseList,
  slugify,
  updateFrontMatter,
} from './entry.ts';
import type { Memory } from './memory.ts';

/** The limit on all the preferences of one scope together, since every run receives them. */
export const MAX_PREFERENCES_CHARS = 1600;
export const MAX_ENTRY_CHARS = 8000;
const MAX_VOTES = 20;
const MIN_FAILURES_TO_RETIRE = 3;

export interface NewMemoryEntry {
  title: string;
  content: string;
  keywords?: string[];
  kind?: string;
  scope?: MemoryScope;
  /** DOMAIN/TOPIC */
  topic?: string;
  /** The path of the entry that it corrects. */
  replaces?: string;
  source?: string;
  /** Refs in the source run's journal. */
  evidence?: string[];
}

export type MemorySaveResult = { path: string; how: 'added' | 'merged' | 'corrected' | 'known' | 'proposed' };

/** How many characters a preference counts towards the limit, with a heading of its path, origin and date. */
export const preferenceChars = (title: string, body: string): number => 2 * title.length + body.length + 70;

const now = (): string => new Date().toISOString().replace(/\.\d+/, '');

function findFreePath(memory: Memory, folder: string, title: string): string {
  for (let number = 1; ; number++) {
    const path = `${folder}/${slugify(title)}${number > 1 ? `-${number}` : ''}.md`;
    if (!memory.has(path)) return path;
  }
}

/**
 * Without `hasConsent`, an entry for the user scope is only proposed, so that one project cannot influence the others.
 */
export function saveEntry(
  memory: Memory,
  given: NewMemoryEntry,
  { hasConsent = false } = {},
): Promise<MemorySaveResult> {
  const note = maskStrings(given, memory.mask);
  const scope = (note.replaces?.split('/')[0] ?? note.scope ?? 'project') as MemoryScope;
  return memory.withLock(async () => {
    if (!memory.roots().has(scope)) {
      if (scope === 'team') throw new UsageError('There is no team memory here. Use the scope project.');
      throw new UsageError(`There is no entry ${note.replaces}.`);
    }
    await memory.searchIndex().sync();
    const sameTitle = memory
      .searchIndex()
      .rows(`${memory.searchIndex().activeCondition(scope)} AND lower(title) = lower(?)`, note.title.trim())[0];
    const oldPath = note.replaces ?? sameTitle?.path;
    const old = oldPath ? await memory.read(oldPath) : undefined;
    const kind = note.kind ?? old?.kind ?? 'fact';
    const content = note.content.trim();
    // A preference replaces one with the same title, unless it is an accepted proposal: the user agreed to its text,
    // not to losing their own.
    const isCorrection = old !== undefined && (Boolean(note.replaces) || (kind === 'preference' && !hasConsent));
    if (old && !old.retired && kind === old.kind) {
      const isKnown = isCorrection ? old.body === content : `\n${old.body}\n`.includes(`\n${content}\n`);
      if (isKnown) return { path: old.path, how: 'known' };
    }

    const isMerged = old && !isCorrection && old.body.length + content.length < MAX_ENTRY_CHARS;
    const body = isMerged ? `${content}\n\nEarlier (${formatDay(old.updated)}):\n${old.body}` : content;
    if (kind === 'preference') await checkPreferenceLimit(memory, scope, preferenceChars(note.title, body), old);
    if (scope === 'user' && !hasConsent) return propose(memory, note);
    const base = isMerged || isCorrection ? old : undefined;
    const { passed: _, failed: __, retired: ___, ...fieldsWithoutVotes } = base?.fields ?? {};
    const fields: JsonObject = {
      ...(isMerged ? old.fields : fieldsWithoutVotes),
      title: note.title.trim(),
      kind,
      keywords: [...new Set([...(base?.keywords ?? []), ...(note.keywords ?? [])])],
      source: note.source,
      evidence: note.evidence,
      created: base?.fields.created ?? now(),
      updated: now(),
    };
    const [domain = `${kind}s`, topic = 'general'] = (note.topic ?? '').split('/').filter(Boolean).map(slugify);
    const path = base?.path ?? findFreePath(memory, `${scope}/${domain}/${topic}`, note.title);
    memory.write(path, await formatEntry({ fields, body }));
    if (isMerged) return { path, how: 'merged' };
    return { path, how: isCorrection ? 'corrected' : 'added' };
  });
}

async function checkPreferenceLimit(
  memory: Memory,
  scope: MemoryScope,
  needed: number,
  old: MemoryEntry | undefined,
): Promise<void> {
  const rows = memory.searchIndex().rows(`${memory.searchIndex().activeCondition(scope)} AND kind = 'preference'`);
  const others = await Promise.all(rows.filter(({ path }) => path !== old?.path).map(({ path }) => memory.read(path)));
  const used = others.reduce((sum, { title, body }) => sum + preferenceChars(title, body), 0);
  // Shortening a preference is always allowed, even if the scope stays over the limit.
  const isShorter = old?.kind === 'preference' && needed <= preferenceChars(old.title, old.body);
  if (used + needed <= MAX_PREFERENCES_CHARS || isShorter) return;
  const list = others.slice(0, 20).map(({ path, title }) => `\n- ${path}: ${title}`);
  throw new UsageError(
    `Not saved: every run is given the preferences, so they have room for ${formatNumber(MAX_PREFERENCES_CHARS)} characters, and this would make ${formatNumber(used + needed)}. ` +
      `Shorten it, save it as a fact, or let it replace one:${list.join('')}`,
  );
}

async function propose(memory: Memory, { content, scope: _, ...rest }: NewMemoryEntry): Promise<MemorySaveResult> {
  const text = await formatEntry({ fields: { ...rest, from: memory.folder }, body: content.trim() });
  const preferredPath = `proposed/${slugify(rest.title)}.md`;
  const path = memory.readText(preferredPath) === text ? preferredPath : findFreePath(memory, 'proposed', rest.title);
  memory.write(path, text);
  return { path, how: 'proposed' };
}

/** Moves a proposal into the user scope. */
export async function acceptProposal(memory: Memory, path: string): Promise<MemorySaveResult> {
  if (!path.startsWith('proposed/')) throw new UsageError(`${path} is no proposal. "longrein memory list" shows them.`);
  const { title, body: content, keywords, source, fields } = await memory.read(path);
  const optionalText = (name: string): string | undefined => (fields[name] ? String(fields[name]) : undefined);
  const saved = await saveEntry(
    memory,
    {
      title,
      content,
      keywords,
      source,
      kind: optionalText('kind'),
      topic: optionalText('topic'),
      replaces: optionalText('replaces'),
      scope: 'user',
    },
    { hasConsent: true },
  );
  await memory.withLock(async () => memory.write(path, undefined));
  return saved;
}

/**
 * Records whether a run that was given a lesson passed its check. A run has one vote, however often it is resumed.
 * Returns true if the vote retired the lesson.
 */
export const voteOnLesson = (memory: Memory, path: string, run: string, hasPassed: boolean): Promise<boolean> =>
  memory.withLock(async () => {
    if (!memory.has(path) || path.startsWith('team/')) return false;
    const entry = await memory.read(path);
    if (!isLesson(entry.kind)) return false;

    function updatedVotes(field: 'passed' | 'failed', includesThisRun: boolean): string[] {
      const runs = parseList(entry.fields[field]).filter((each) => each !== run);
      if (includesThisRun) runs.push(run);
      return runs.slice(-MAX_VOTES);
    }
    const passed = updatedVotes('passed', hasPassed);
    const failed = updatedVotes('failed', !hasPassed);
    const keepsFailing = !hasPassed && failed.length >= MIN_FAILURES_TO_RETIRE && failed.length > 2 * passed.length;
    const retired = keepsFailing
      ? `${failed.length} runs that were given it failed, and ${passed.length} passed.`
      : entry.fields.retired;
    // Without a date of its own, the entry would look new after every vote.
    const updated = entry.fields.updated ?? new Date(entry.updated).toISOString();
    const text = await updateFrontMatter(memory.readText(path) ?? '', { updated, passed, failed, retired });
    memory.write(path, text, { keepsHistory: false });
    return keepsFailing;
  });
