// The list of features, as people and models write it.
import { basename } from 'node:path';
import * as z from 'zod';
import { UsageError } from '../../core/errors.ts';
import { didYouMean, fieldsIn, slipFor, text, texts, yesOrNo } from '../../core/fields.ts';
import { isObject, type Json, type JsonObject } from '../../core/json.ts';
import { oneLine, spelling } from '../../core/text.ts';
import { readJson } from '../../workspace/user-files.ts';
import { ordered } from '../order.ts';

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
  RANKS.includes(value.toLowerCase()) ? RANKS.indexOf(value.toLowerCase()) : Number(value.replace(/^p/i, ''));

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
  const value = await readJson(path, LARGEST);
  const key = isObject(value) ? Object.keys(value).find((name) => spelling(name) === 'features') : undefined;
  const entries = isObject(value) ? value[key ?? ''] : value;
  if (!Array.isArray(entries) || !entries.length || entries.length > MOST_FEATURES)
    throw new UsageError(`${path}: expected a JSON list of 1 to ${MOST_FEATURES} features.`);

  const faults: string[] = [];
  const complainOf = (index: number) => (_: unknown, fault: string) =>
    void faults.push(`${basename(path)}, feature ${index + 1}: ${fault}`);
  const items = entries.map((entry, index) => itemFrom(entry, complainOf(index)));
  const ids = new Set<string>();
  for (const [index, { id }] of items.entries()) {
    if (id && ids.has(id)) complainOf(index)([], `the id "${oneLine(id, 60)}" is taken. Choose another.`);
    ids.add(id);
  }
  for (const item of items.filter(({ id }) => !id)) {
    const words = item.description.toLowerCase().match(/[\p{L}\p{N}]{1,12}/gu) ?? ['feature'];
    const stem = words.slice(0, 4).join('-');
    for (let number = 1; !item.id || ids.has(item.id); number++) item.id = number > 1 ? `${stem}-${number}` : stem;
    item.written = { id: item.id, ...withField(item.written, 'id', item.id) };
    ids.add(item.id);
  }
  for (const [index, { dependencies }] of items.entries()) {
    for (const id of dependencies.filter((each) => !ids.has(each) && faults.length < 20))
      complainOf(index)([], `it depends on "${oneLine(id, 60)}", which is no id. ${didYouMean(id, [...ids])}`);
  }
  const { cycle } = ordered(new Map(items.map(({ id, dependencies }) => [id, dependencies])));
  if (cycle) faults.push(`${basename(path)}: the dependencies have a cycle: ${cycle.join(' -> ')}. Take one out.`);
  if (faults.length) throw new UsageError(faults.slice(0, 20).join('\n'));
  return { items, around: isObject(value) ? { ...value, [key ?? '']: null } : undefined };
}

function itemFrom(entry: Json, complain: (path: unknown, fault: string) => void): Item {
  const others: JsonObject = {};
  const fields = fieldsIn(entry, FIELDS, [], complain, others);
  const { id = '', steps = [], check, priority, protect = [], passes = false } = fields;
  const description = fields.description ?? String(others.title ?? others.name ?? '');
  for (const name of Object.keys(others)) {
    const meant = slipFor(
      name,
      Object.keys(FIELDS).filter((each) => each.length > 2 && !(each in fields)),
    );
    if (meant) complain([], `there is no field "${oneLine(name, 60)}". Did you mean ${meant}?`);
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
const withField = (object: JsonObject, name: string, value: Json): JsonObject => ({
  ...object,
  [Object.keys(object).find((each) => spelling(each) === name) ?? name]: value,
});

export function textOfList({ items, around }: List): string {
  const entries = items.map(({ written, passes }) => withField(written, 'passes', passes));
  return `${JSON.stringify(around ? withField(around, 'features', entries) : entries, null, 2)}\n`;
}
