// Parses and formats the feature list, which both users and models write.
import * as z from 'zod';
import { createFieldThrower, readJson } from '../../formats/user-files.ts';
import {
  booleanSchema,
  collectIssues,
  didYouMean,
  parseFields,
  type ReportIssue,
  suggestName,
  textListSchema,
  textSchema,
} from '../../util/fields.ts';
import { isObject, type Json, type JsonObject } from '../../util/json.ts';
import { clip, formatNumber, normalizeKey, oneLine } from '../../util/text.ts';
import { topologicalSort } from '../../util/topological-sort.ts';

const MAX_FEATURES = 2000;
const MAX_FILE_BYTES = 4e6;
const PRIORITY_NAMES = ['critical', 'high', 'medium', 'low'];

/** A feature of the software that the project builds. */
export interface ProjectFeature {
  id: string;
  description: string;
  steps: string[];
  check?: string;
  /** Lower numbers are built first, and features without one last. */
  priority?: number;
  dependencies: string[];
  /** Globs of the files that no builder may change. */
  protect: string[];
  passes: boolean;
  /** The entry as it is in the file, so that fields which Longrein does not use are written back. */
  written: JsonObject;
}

export interface FeatureList {
  items: ProjectFeature[];
  /** The file's top-level object with `features` set to null. Absent if the file is a bare list. */
  around?: JsonObject;
}

/** Accepts a name such as "high", a number, or "P1". */
function parsePriority(value: string): number {
  const rank = PRIORITY_NAMES.indexOf(value.toLowerCase());
  return rank >= 0 ? rank : Number(value.replace(/^p(?=\d)/i, ''));
}

const FIELDS = {
  id: textSchema,
  description: textSchema,
  steps: textListSchema,
  check: z.preprocess((value) => (value === '' ? undefined : value), textSchema.optional()),
  passes: booleanSchema,
  category: z.unknown(),
  priority: textSchema.transform(parsePriority).pipe(z.number({ error: 'expected a number, or high, medium or low' })),
  dependencies: textListSchema,
  depends_on: textListSchema,
  protect: textListSchema,
};

/** Throws a `UsageError` that lists every problem in the file. */
export async function readFeatureList(path: string): Promise<FeatureList> {
  const { value, at } = await readJson(path, MAX_FILE_BYTES);
  const key = isObject(value) ? Object.keys(value).find((name) => normalizeKey(name) === 'features') : undefined;
  const entries = isObject(value) ? value[key ?? ''] : value;
  const top = key ? [key] : [];
  if (!Array.isArray(entries) || !entries.length || entries.length > MAX_FEATURES)
    return createFieldThrower({ at })(top, `expected a JSON list of 1 to ${formatNumber(MAX_FEATURES)} features.`);

  const { complain, end } = collectIssues(at);
  const reporterFor =
    (index: number): ReportIssue =>
    (within, fault) =>
      complain([...top, index, ...within], `feature ${index + 1}: ${fault}`);
  const items = entries.map((entry, index) => parseFeature(entry, reporterFor(index)));
  const ids = new Set<string>();
  for (const [index, { id }] of items.entries()) {
    if (id && ids.has(id)) reporterFor(index)(['id'], `the id "${oneLine(id, 60)}" is taken. Choose another.`);
    ids.add(id);
  }
  assignMissingIds(items, ids);
  for (const [index, { dependencies }] of items.entries()) {
    for (const id of dependencies.filter((each) => !ids.has(each)))
      reporterFor(index)([], `it depends on "${oneLine(id, 60)}", which is no id. ${didYouMean(id, [...ids])}`);
  }
  const { cycle } = topologicalSort(new Map(items.map(({ id, dependencies }) => [id, dependencies])));
  if (cycle) {
    const first = items.findIndex(({ id }) => id === cycle[0]);
    reporterFor(first)([], `the dependencies have a cycle: ${clip(cycle.join(' -> '), 1000)}. Take one out.`);
  }
  end();
  return { items, around: isObject(value) ? { ...value, [key ?? '']: null } : undefined };
}

/** Makes an id from the first words of each description, numbered if it is taken, and adds it to `ids`. */
function assignMissingIds(items: ProjectFeature[], ids: Set<string>): void {
  const nextNumbers = new Map<string, number>();
  for (const feature of items.filter(({ id }) => !id)) {
    const words = feature.description.toLowerCase().match(/[\p{L}\p{N}]{1,12}/gu) ?? ['feature'];
    const stem = words.slice(0, 4).join('-');
    let number = nextNumbers.get(stem) ?? 1;
    do {
      feature.id = number > 1 ? `${stem}-${number}` : stem;
      number++;
    } while (ids.has(feature.id));
    nextNumbers.set(stem, number);
    feature.written = { id: feature.id, ...withField(feature.written, 'id', feature.id) };
    ids.add(feature.id);
  }
}

function parseFeature(entry: Json, complain: ReportIssue): ProjectFeature {
  const others: JsonObject = {};
  const fields = parseFields(entry, FIELDS, [], complain, others);
  const { id = '', steps = [], check, priority, protect = [], passes = false } = fields;
  const title = Object.entries(others).find(([name]) => /^title$/i.test(name))?.[1] ?? others.name;
  const description = fields.description ?? textSchema.safeParse(title ?? '').data ?? '';
  const unusedFields = Object.keys(FIELDS).filter((name) => name.length > 2 && !(name in fields));
  for (const name of Object.keys(others)) {
    const suggestion = suggestName(name, unusedFields);
    if (suggestion) complain([name], `there is no field "${oneLine(name, 60)}". Did you mean ${suggestion}?`);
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

/** A copy of `object` with the field `name` set. A field that exists keeps its position and its spelling. */
export const withField = (object: JsonObject, name: string, value: Json): JsonObject => ({
  ...object,
  [Object.keys(object).find((each) => normalizeKey(each) === name) ?? name]: value,
});

export function formatFeatureList({ items, around }: FeatureList): string {
  const entries = items.map(({ written, passes }) => withField(written, 'passes', passes));
  return `${JSON.stringify(around ? withField(around, 'features', entries) : entries, null, 2)}\n`;
}
