// Reads the tasks of a list in YAML or JSON, where a task can have its own check, model, limits and `after`.
import * as z from 'zod';
import type { ParsedData } from '../../../formats/data.ts';
import { durationSchema } from '../../../util/duration.ts';
import {
  booleanSchema,
  collectIssues,
  type FieldPath,
  parseFields,
  type ReportIssue,
  suggestName,
  textListSchema,
  textSchema,
} from '../../../util/fields.ts';
import { isObject, type Json, type JsonObject } from '../../../util/json.ts';
import { clip, normalizeKey } from '../../../util/text.ts';
import type { ListedTask } from './listed-task.ts';

const dollars = z.preprocess(
  (value) => Number(String(value).replace(/^\$|usd$/i, '')),
  z.number({ error: 'expected US dollars' }).positive(),
);
const duration = textSchema.pipe(durationSchema);
const steps = z.int().positive();
/** An issue's body is often empty. */
const optionalText = z.preprocess((value) => (String(value).trim() ? value : undefined), textSchema.optional());
const anything = z.custom<Json>();

const LIMIT_FIELDS = { max_cost: dollars, max_steps: steps, max_time: duration, cost: dollars, steps, time: duration };
/** These may also stand beside `tasks`, for all of them. */
const SETTING_FIELDS = {
  check: textSchema,
  verify: textSchema,
  setup: textSchema,
  model: textSchema,
  reviews: z.int().min(0).max(10),
  known_failures: booleanSchema,
  max_cost: dollars,
  max_steps: steps,
  max_time: duration,
  limits: anything,
};
const TASK_FIELDS = {
  task: textSchema,
  name: textSchema,
  after: textListSchema,
  ...SETTING_FIELDS,
  id: textSchema,
  number: textSchema,
  title: textSchema,
  prompt: optionalText,
  description: optionalText,
  details: optionalText,
  body: optionalText,
  depends_on: textListSchema,
  done: booleanSchema,
};

/** JSON mostly comes from a program such as `gh`, so there a field that is no typo of a known one is left out. */
export function parseDataList({ value, at }: ParsedData, { isJson }: { isJson: boolean }): ListedTask[] {
  const { complain, end } = collectIssues(at);
  const hasWrapper = isObject(value) && Object.keys(value).some((key) => normalizeKey(key) === 'tasks');
  const { tasks = hasWrapper ? [] : value, ...shared } = hasWrapper
    ? parseFields(value, { tasks: anything, ...SETTING_FIELDS }, [], complain)
    : {};
  const defaults = toSettings(shared, [], complain);

  function parseTask(entry: Json | undefined, path: FieldPath, key?: string): ListedTask[] {
    if (entry === null || entry === undefined) return [];
    if (Array.isArray(entry)) complain(path, 'expected a task, and not another list.');
    if (Array.isArray(entry)) return [];
    const others: JsonObject = {};
    const fields = parseFields(isObject(entry) ? entry : { task: entry }, TASK_FIELDS, path, complain, others);
    for (const name of Object.keys(others)) {
      const suggestion = suggestName(name, Object.keys(TASK_FIELDS));
      if (suggestion) complain([...path, name], `there is no field "${clip(name, 60)}". Did you mean ${suggestion}?`);
      else if (!isJson) complain([...path, name], `there is no field "${clip(name, 60)}". ${UNKNOWN_FIELD_HINT}`);
    }
    const { title, task, prompt, description, details, body, number, after = [], depends_on = [] } = fields;
    const text = [title, task, prompt, description, details, body].filter(Boolean).join('\n\n').replace(/\r\n?/g, '\n');
    if (!text && (isJson || !Object.keys(others).length))
      complain(path, 'this task does not say what to do. Give it a "task" or a "title".');
    const listed: ListedTask = {
      at: () => at(path),
      name: key ?? fields.name ?? (number ? undefined : fields.id),
      number,
      title: text.split('\n', 1)[0] ?? '',
      text,
      after: [...after, ...depends_on],
      settings: { ...defaults, ...toSettings(fields, path, complain) },
      isDone: fields.done,
    };
    return [listed];
  }

  const path = hasWrapper ? ['tasks'] : [];
  let listed: ListedTask[] = [];
  if (Array.isArray(tasks)) listed = tasks.flatMap((entry, index) => parseTask(entry, [...path, index]));
  else if (isObject(tasks) && (hasWrapper || !isTask(tasks)))
    listed = Object.entries(tasks).flatMap(([key, entry]) => parseTask(entry, [...path, key], key));
  else if (isObject(tasks)) listed = parseTask(tasks, path);
  end();
  return listed;
}

const UNKNOWN_FIELD_HINT =
  'A task has task, name, check, setup, model, after and limits. If this is its text, put quotes around it.';

/** Whether a mapping is one task, and not tasks by their names. */
const isTask = (mapping: JsonObject): boolean =>
  Object.keys(mapping).some((key) => ['task', 'title', 'prompt', 'body'].includes(normalizeKey(key)));

function toSettings(
  fields: ReturnType<typeof parseFields<typeof SETTING_FIELDS>>,
  path: FieldPath,
  complain: ReportIssue,
): JsonObject {
  const limits = parseFields(fields.limits ?? {}, LIMIT_FIELDS, [...path, 'limits'], complain);
  const settings = {
    verify: fields.check ?? fields.verify,
    setup: fields.setup,
    model: fields.model,
    reviews: fields.reviews,
    knownFailures: fields.known_failures,
    taskCost: fields.max_cost ?? limits.max_cost ?? limits.cost,
    taskSteps: fields.max_steps ?? limits.max_steps ?? limits.steps,
    taskTime: fields.max_time ?? limits.max_time ?? limits.time,
  };
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}
