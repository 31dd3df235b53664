// An entry of memory: a Markdown file, with or without front matter.
import { basename } from 'node:path';
import { type Markdown, parseMarkdown, readText } from '../formats/user-files.ts';
import { messageOf } from '../util/errors.ts';
import { isObject, type Json, type JsonObject } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
import { oneLine } from '../util/text.ts';

export const SCOPES = ['project', 'user', 'team'] as const;
export type Scope = (typeof SCOPES)[number];

/** What runs learn, and vote on. */
export const LESSONS = ['rule', 'method', 'dead-end'] as const;
export const KINDS = ['fact', 'preference', ...LESSONS] as const;

export const isLesson = (kind: string): boolean => LESSONS.some((each) => each === kind);

export interface Entry extends Markdown {
  /** SCOPE/DOMAIN/TOPIC/NAME.md */
  path: string;
  title: string;
  kind: string;
  keywords: string[];
  /** The run that wrote it. */
  source?: string;
  /** In milliseconds since 1970. */
  updated: number;
  /** Why it is no longer used. */
  retired?: string;
  /** What is wrong with the file. Front matter that is not YAML is read as text. */
  problem?: string;
}

export const listOf = (value: Json | undefined): string[] =>
  [value ?? []]
    .flat()
    .flatMap((each) => String(each).split(/[,;，、]/))
    .map((each) => each.trim())
    .filter(Boolean);

export async function readEntry(file: string, path: string): Promise<Entry> {
  let problem: string | undefined;
  const doubt = (fault: string): void => {
    problem ??= fault;
  };
  const text = readText(file);
  const { fields, body, at } = await parseMarkdown(text, file).catch((error) => {
    doubt(messageOf(error));
    return { fields: {} as JsonObject, body: text.trim(), at: () => file };
  });
  const wordsOf = (name: string): string | undefined => {
    const value = fields[name] ?? undefined;
    if (![value].flat().some(isObject)) return value?.toString();
    return void doubt(`${at([name])}: ${name}: expected text; put quotes around it.`);
  };
  const dated = ['updated', 'created', 'date'].find((name) => fields[name]) ?? 'updated';
  const day = wordsOf(dated);
  // 03/04/2026 has two readings.
  const time = day && /^\d{4}[-/]|[a-z]{3}/i.test(day) ? Date.parse(day) : Number.NaN;
  if (day && Number.isNaN(time)) doubt(`${at([dated])}: ${dated}: expected a day such as 2026-03-31.`);
  const [retired, source] = [wordsOf('retired'), wordsOf('source')];
  const heading = /^#+ +(.+)/.exec(body)?.[1];
  const isPreference = /(?:^|\/)preferences?(?:\/|\.md$)/i.test(path);
  return {
    path,
    fields,
    body,
    title: oneLine(wordsOf('title') ?? heading ?? basename(path).replace(/\.md$/i, '').replace(/[-_]/g, ' '), 200),
    kind: (wordsOf('kind') ?? (isPreference ? 'preference' : 'fact')).trim().toLowerCase().replace(/[ _]/, '-'),
    keywords: listOf(wordsOf('keywords') ?? wordsOf('tags')),
    source: source ? oneLine(source, 60) : undefined,
    updated: time || Math.round(statOf(file)?.mtimeMs ?? 0),
    retired: retired && !/^(?:false|no|off|0)$/i.test(retired) ? retired : undefined,
    problem,
  };
}

export async function textOf({ fields, body }: Markdown): Promise<string> {
  const { stringify } = (await import('yaml')).default;
  return `---\n${stringify(fields, { lineWidth: 0 })}---\n\n${body}\n`;
}

/** An entry's text with these fields set, and the rest of its front matter as its writer left it. */
export async function withFields(text: string, fields: JsonObject): Promise<string> {
  const old = await parseMarkdown(text, 'The entry');
  const { isMap, parseDocument } = (await import('yaml')).default;
  const [all = '', matter = ''] = /^---\n(.*?\n)---\n/s.exec(text) ?? [];
  const document = parseDocument(matter, { logLevel: 'silent' });
  const { contents } = document;
  const isPlain = isMap(contents) && !document.errors.length && !/(?<!\S)[*&!]/.test(matter);
  if (!isPlain) return textOf({ fields: { ...old.fields, ...fields }, body: old.body });
  for (const [name, value] of Object.entries(fields)) {
    const written = contents.items.map(({ key }) => String(key)).find((key) => key.toLowerCase() === name);
    if (value !== undefined) document.set(written ?? name, value);
  }
  return `---\n${document.toString({ lineWidth: 0, flowCollectionPadding: false })}---\n${text.slice(all.length)}`;
}

export const dayOf = (time: number): string => new Date(time).toISOString().slice(0, 10);

/** For the names of files and folders. It cannot be a dot or hold a slash. */
export const slugOf = (text: string): string =>
  [...text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '-')].slice(0, 50).join('').replace(/^-|-$/g, '') || 'note';
