// Reads and formats a memory entry: a Markdown file, with or without front matter.
import { basename } from 'node:path';
import { type MarkdownFile, parseMarkdown, readText } from '../formats/user-files.ts';
import { messageOf } from '../util/errors.ts';
import { isObject, type Json, type JsonObject } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
import { oneLine } from '../util/text.ts';

export const MEMORY_SCOPES = ['project', 'user', 'team'] as const;
export type MemoryScope = (typeof MEMORY_SCOPES)[number];

/** The kinds of entry that are lessons: they are drawn from runs, and later runs vote on them. */
export const LESSON_KINDS = ['rule', 'method', 'dead-end'] as const;
export const ENTRY_KINDS = ['fact', 'preference', ...LESSON_KINDS] as const;

export const isLesson = (kind: string): boolean => LESSON_KINDS.some((each) => each === kind);

export interface MemoryEntry extends MarkdownFile {
  /** SCOPE/DOMAIN/TOPIC/NAME.md */
  path: string;
  title: string;
  kind: string;
  keywords: string[];
  /** The run that wrote it. */
  source?: string;
  /** In milliseconds since 1970. */
  updated: number;
  /** Why the entry is no longer used. Absent while it is active. */
  retired?: string;
  /** What is wrong with the file. Front matter that is not YAML is read as text. */
  problem?: string;
}

/** Accepts a list, or text that is separated by commas or semicolons. */
export const parseList = (value: Json | undefined): string[] =>
  [value ?? []]
    .flat()
    .flatMap((each) => String(each).split(/[,;，、]/))
    .map((each) => each.trim())
    .filter(Boolean);

export async function readEntry(file: string, path: string): Promise<MemoryEntry> {
  let problem: string | undefined;
  const noteProblem = (fault: string): void => {
    problem ??= fault;
  };
  const text = readText(file);
  const { fields, body, at } = await parseMarkdown(text, file).catch((error) => {
    noteProblem(messageOf(error));
    return { fields: {} as JsonObject, body: text.trim(), at: () => file };
  });
  const textField = (name: string): string | undefined => {
    const value = fields[name] ?? undefined;
    if (![value].flat().some(isObject)) return value?.toString();
    noteProblem(`${at([name])}: ${name}: expected text; put quotes around it.`);
    return undefined;
  };
  const dateField = ['updated', 'created', 'date'].find((name) => fields[name]) ?? 'updated';
  const day = textField(dateField);
  // Only a date that starts with the year or names the month is accepted, since 03/04/2026 is ambiguous.
  const time = day && /^\d{4}[-/]|[a-z]{3}/i.test(day) ? Date.parse(day) : Number.NaN;
  if (day && Number.isNaN(time)) noteProblem(`${at([dateField])}: ${dateField}: expected a day such as 2026-03-31.`);
  const retired = textField('retired');
  const source = textField('source');
  const heading = /^#+ +(.+)/.exec(body)?.[1];
  const isPreference = /(?:^|\/)preferences?(?:\/|\.md$)/i.test(path);
  return {
    path,
    fields,
    body,
    title: oneLine(textField('title') ?? heading ?? basename(path).replace(/\.md$/i, '').replace(/[-_]/g, ' '), 200),
    kind: (textField('kind') ?? (isPreference ? 'preference' : 'fact')).trim().toLowerCase().replace(/[ _]/, '-'),
    keywords: parseList(textField('keywords') ?? textField('tags')),
    source: source ? oneLine(source, 60) : undefined,
    updated: time || Math.round(statOf(file)?.mtimeMs ?? 0),
    retired: retired && !/^(?:false|no|off|0)$/i.test(retired) ? retired : undefined,
    problem,
  };
}

export async function formatEntry({ fields, body }: MarkdownFile): Promise<string> {
  const { stringify } = (await import('yaml')).default;
  return `---\n${stringify(fields, { lineWidth: 0 })}---\n\n${body}\n`;
}

/** An entry's text with these fields set, and the rest of its front matter as its writer left it. */
export async function updateFrontMatter(text: string, fields: JsonObject): Promise<string> {
  const old = await parseMarkdown(text, 'The entry');
  const { isMap, parseDocument } = (await import('yaml')).default;
  const [header = '', frontMatter = ''] = /^---\n(.*?\n)---\n/s.exec(text) ?? [];
  const document = parseDocument(frontMatter, { logLevel: 'silent' });
  const { contents } = document;
  // Anchors, aliases and tags might not survive an edit, so such front matter is written anew.
  const canEditInPlace = isMap(contents) && !document.errors.length && !/(?<!\S)[*&!]/.test(frontMatter);
  if (!canEditInPlace) return formatEntry({ fields: { ...old.fields, ...fields }, body: old.body });
  for (const [name, value] of Object.entries(fields)) {
    const existingKey = contents.items.map(({ key }) => String(key)).find((key) => key.toLowerCase() === name);
    if (value !== undefined) document.set(existingKey ?? name, value);
  }
  return `---\n${document.toString({ lineWidth: 0, flowCollectionPadding: false })}---\n${text.slice(header.length)}`;
}

/** YYYY-MM-DD, in UTC. */
export const formatDay = (time: number): string => new Date(time).toISOString().slice(0, 10);

/** A safe name for a file or directory: letters, digits and hyphens only, and never empty. */
export const slugify = (text: string): string =>
  [...text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '-')].slice(0, 50).join('').replace(/^-|-$/g, '') || 'note';
