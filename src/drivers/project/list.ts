// The list of features, as people and models write it.
import * as z from 'zod';
import { readJson, refuser } from '../../formats/user-files.ts';
import {
  collectIssues,
  didYouMean,
  fieldsIn,
  type ReportIssue,
  suggestName,
  text,
  texts,
  yesOrNo,
} from '../../util/fields.ts';
import { isObject, type Json, type JsonObject } from '../../util/json.ts';
import { ordered } from '../../util/order.ts';
import { clip, grouped, normalizeKey, oneLine } from '../../util/text.ts';

const MOST_FEATURES = 2000;
const LARGEST = 4e6;
const RANKS = ['critical', 'high', 'medium', 'low'];

/** A feature of the thing that is being built. */
export interface Item {
  id: string;
  description: string;
  steps: string[];
  check?: string;
  /** The lowest comes first, and none last. */
  priority?: number;
  dependencies: string[];
  protect: string[];
  passes: boolean;
  /** As it stands in the file, with fields that mean nothing here. */
  written: JsonObject;
}

export interface List {
  items: Item[];
  /** What the file has around `features`, if it is no bare list. */
  around?: JsonObject;
}

const rankOf = (value: string): number =>
  RANKS.includes(value.toLowerCase()) ? RANKS.indexOf(value.toLowerCase()) : Number(value.replace(/^p(?=\d)/i, ''));

const FIELDS = {
  id: text,
  description: text,
  steps: texts,
  check: z.preprocess((value) => (value === '' ? undefined : value), text.optional()),
  passes: yesOrNo,
  category: z.unknown(),
  priority: text.transform(rankOf).pipe(z.number({ error: 'expected a number, or high, medium or low' })),
  dependencies: texts,
  depends_on: texts,
  protect: texts,
};

/** Throws `UsageError` with every fault. */
export async function readList(path: string): Promise<List> {
  const { value, at } = await readJson(path, LARGEST);
  const key = isObject(value) ? Object.keys(value).find((name) => normalizeKey(name) === 'features') : undefined;
  const entries = isObject(value) ? value[key ?? ''] : value;
  const top = key ? [key] : [];
  if (!Array.isArray(entries) || !entries.length || entries.length > MOST_FEATURES)
    return refuser({ at })(top, `expected a JSON list of 1 to ${grouped(MOST_FEATURES)} features.`);

  const { complain, end } = collectIssues(at);
  const complainOf =
    (index: number): ReportIssue =>
    (within, fault) =>
      complain([...top, index, ...within], `feature ${index + 1}: ${fault}`);
  const items = entries.map((entry, index) => itemFrom(entry, complainOf(index)));
  const ids = new Set<string>();
  for (const [index, { id }] of items.entries()) {
    if (id && ids.has(id)) complainOf(index)(['id'], `the id "${oneLine(id, 60)}" is taken. Choose another.`);
    ids.add(id);
  }
  const numbers = new Map<string, number>();
  for (const item of items.filter(({ id }) => !id)) {
    const words = item.description.toLowerCase().match(/[\p{L}\p{N}]{1,12}/gu) ?? ['feature'];
    const stem = words.slice(0, 4).join('-');
    for (let number = numbers.get(stem) ?? 1; !item.id || ids.has(item.id); numbers.set(stem, ++number))
      item.id = number > 1 ? `${stem}-${number}` : stem;
    item.written = { id: item.id, ...withField(item.written, 'id', item.id) };
    ids.add(item.id);
  }
  for (const [index, { dependencies }] of items.entries()) {
    for (const id of dependencies.filter((each) => !ids.has(each)))
      complainOf(index)([], `it depends on "${oneLine(id, 60)}", which is no id. ${didYouMean(id, [...ids])}`);
  }
  const { cycle } = ordered(new Map(items.map(({ id, dependencies }) => [id, dependencies])));
  if (cycle) {
    const first = items.findIndex(({ id }) => id === cycle[0]);
    complainOf(first)([], `the dependencies have a cycle: ${clip(cycle.join(' -> '), 1000)}. Take one out.`);
  }
  end();
  return { items, around: isObject(value) ? { ...value, [key ?? '']: null } : undefined };
}

function itemFrom(entry: Json, complain: ReportIssue): Item {
  const others: JsonObject = {};
  const fields = fieldsIn(entry, FIELDS, [], complain, others);
  const { id = '', steps = [], check, priority, protect = [], passes = false } = fields;
  const title = Object.entries(others).find(([name]) => /^title$/i.test(name))?.[1] ?? others.name;
  const description = fields.description ?? text.safeParse(title ?? '').data ?? '';
  for (const name of Object.keys(others)) {
    const meant = suggestName(
      name,
      Object.keys(FIELDS).filter((each) => each.length > 2 && !(each in fields)),
    );
    if (meant) complain([name], `there is no field "${oneLine(name, 60)}". Did you mean ${meant}?`);
  }
  if (isObject(entry) && !description) complain([], 'it needs a description.');
  else if (isObject(entry) && !check && !steps.length) complain([], 'it needs a check, or steps to try in a browser.');
  const dependencies = [...(fields.dependencies ?? []), ...(fields.depends_on ?? [])];
  return {
    id,
    description,
    steps,
    check,
    priority,
    dependencies,
    protect,
    passes,
    written: isObject(entry) ? entry : {},
  };
}

/** In the place, and the spelling, that the field already has. */
export const withField = (object: JsonObject, name: string, value: Json): JsonObject => ({
  ...object,
  [Object.keys(object).find((each) => normalizeKey(each) === name) ?? name]: value,
});

export function textOfList({ items, around }: List): string {
  const entries = items.map(({ written, passes }) => withField(written, 'passes', passes));
  return `${JSON.stringify(around ? withField(around, 'features', entries) : entries, null, 2)}\n`;
}
