// An entry of memory: a Markdown file, with or without front matter.
import { basename } from 'node:path';
import { messageOf } from '../core/errors.ts';
import type { Json, JsonObject } from '../core/json.ts';
import { oneLine } from '../core/text.ts';
import { statOf } from '../workspace/paths.ts';
import { type Markdown, parseMarkdown, readText } from '../workspace/user-files.ts';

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
  /** What is wrong with its front matter, which is then read as text. */
  problem?: string;
}

export const listOf = (value: Json | undefined): string[] =>
  [value ?? []]
    .flat()
    .flatMap((each) => String(each).split(/[,;，、]/))
    .map((each) => each.trim())
    .filter(Boolean);

export async function readEntry(file: string, path: string): Promise<Entry> {
  const text = readText(file);
  const { fields, body, problem } = (await parseMarkdown(text, file).catch((error) => ({
    fields: {} as JsonObject,
    body: text.trim(),
    problem: messageOf(error),
  }))) as Markdown & { problem?: string };
  const heading = /^#+ +(.+)/.exec(body)?.[1];
  const isPreference = /(?:^|\/)preferences?(?:\/|\.md$)/i.test(path);
  return {
    path,
    fields,
    body,
    problem,
    title: oneLine(String(fields.title ?? heading ?? basename(path).replace(/\.md$/i, '').replace(/[-_]/g, ' ')), 200),
    kind: String(fields.kind ?? (isPreference ? 'preference' : 'fact'))
      .trim()
      .toLowerCase()
      .replace(/[ _]/, '-'),
    keywords: listOf(fields.keywords ?? fields.tags),
    source: fields.source ? oneLine(String(fields.source), 60) : undefined,
    updated:
      Date.parse(String(fields.updated ?? fields.created ?? fields.date)) || Math.round(statOf(file)?.mtimeMs ?? 0),
    retired: fields.retired ? String(fields.retired) : undefined,
  };
}

export async function textOf({ fields, body }: Markdown): Promise<string> {
  const { stringify } = (await import('yaml')).default;
  return `---\n${stringify(fields, { lineWidth: 0 })}---\n\n${body}\n`;
}

/** An entry's text with these fields set, and the rest of its front matter as its writer left it. */
export async function withFields(text: string, fields: JsonObject): Promise<string> {
  const { parseDocument } = (await import('yaml')).default;
  const [all = '', matter = ''] = /^---\n(.*?\n)---\n/s.exec(text) ?? [];
  const document = parseDocument(matter, { logLevel: 'silent' });
  if (!all || document.errors.length) {
    const old = await parseMarkdown(text, 'The entry');
    return textOf({ fields: { ...old.fields, ...fields }, body: old.body });
  }
  for (const [name, value] of Object.entries(fields)) if (value !== undefined) document.set(name, value);
  return `---\n${document.toString({ lineWidth: 0, flowCollectionPadding: false })}---\n${text.slice(all.length)}`;
}

export const dayOf = (time: number): string => new Date(time).toISOString().slice(0, 10);

/** For the names of files and folders. It cannot be a dot or hold a slash. */
export const slugOf = (text: string): string =>
  [...text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '-')].slice(0, 50).join('').replace(/^-|-$/g, '') || 'note';
