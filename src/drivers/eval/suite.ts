// Reads a suite: a directory of Harbor tasks, one such task, or a public benchmark's file.
import { basename, join } from 'node:path';
import picomatch from 'picomatch';
import type * as z from 'zod';
import { createLineLocator } from '../../formats/data.ts';
import { parseJsonData } from '../../formats/json.ts';
import { createFieldThrower, listNames, readDataText } from '../../formats/user-files.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { didYouMean, type FieldPath } from '../../util/fields.ts';
import { globReadings } from '../../util/globs.ts';
import { isObject } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';
import { clip, formatNumber, pluralize } from '../../util/text.ts';
import { findObjectSpans } from './formats/entries.ts';
import { isHarborTask, readHarborTask } from './formats/harbor.ts';
import { createMemoryTask, memoryQuestion } from './formats/long-mem-eval.ts';
import { createSweBenchTask, sweBenchInstance } from './formats/swe-bench.ts';
import type { TrialConfig } from './state.ts';
import type { EvalTask } from './task.ts';

const MAX_TASKS = 10_000;
const MAX_FILE_BYTES = 4e8;
const MAX_REPORTED_PROBLEMS = 20;
const EXPECTED = 'Expected JSON with an instance_id, as in SWE-bench, or a question_id, as in LongMemEval.';

/** Reading a task is deferred, so that the tasks can be counted first and all their problems reported together. */
type TaskReader = () => EvalTask;

const byName = new Intl.Collator('en', { numeric: true }).compare;

export function readSuite({
  suite,
  only,
  repositories,
}: Pick<TrialConfig, 'suite' | 'only' | 'repositories'>): EvalTask[] {
  const readers = statOf(suite)?.isDirectory() ? findTasksInDirectory(suite) : findTasksInFile(suite, repositories);
  if (!readers.length) throw new UsageError(`${suite} has no tasks. A task is a folder with an instruction.md.`);
  if (readers.length > MAX_TASKS) throw new UsageError(`${suite} has over ${formatNumber(MAX_TASKS)} tasks. Split it.`);

  const tasks: EvalTask[] = [];
  const problems: string[] = [];
  for (const read of readers) {
    try {
      tasks.push(read());
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  const more =
    problems.length > MAX_REPORTED_PROBLEMS
      ? [`And ${pluralize(problems.length - MAX_REPORTED_PROBLEMS, 'more fault')}.`]
      : [];
  if (problems.length) throw new UsageError([...problems.slice(0, MAX_REPORTED_PROBLEMS), ...more].join('\n'));

  const names = tasks.map(({ name }) => name);
  const matches = (name: string, pattern: string): boolean =>
    picomatch.isMatch(name, globReadings(pattern || '/'), { nocase: true });
  const unmatched = only.find((pattern) => !names.some((name) => matches(name, pattern)));
  if (unmatched !== undefined)
    throw new UsageError(`No task of ${basename(suite)} fits "${unmatched}". ${didYouMean(unmatched, names)}`);
  return tasks.filter(({ name }) => !only.length || only.some((pattern) => matches(name, pattern)));
}

function findTasksInDirectory(suite: string): TaskReader[] {
  const children = listNames(suite).flatMap((name) => (name.startsWith('.') ? [] : join(suite, name)));
  const folders = isHarborTask(suite) ? [suite] : children.filter(isHarborTask).sort(byName);
  return folders.map((folder) => () => readHarborTask(folder));
}

/** The file is a JSON list or JSON Lines. */
function findTasksInFile(file: string, repositories: string): TaskReader[] {
  const text = readDataText(file, MAX_FILE_BYTES);
  const lines = createLineLocator(text, file);
  const spans = findObjectSpans(text, lines, MAX_TASKS + 1);
  if (!spans.length) throw new UsageError(`${file}:1: it has no tasks. ${EXPECTED}`);

  const seen = new Set<string>();
  return spans.map(([from, to]) => () => {
    const data = parseJsonData(text.slice(from, to), (offset) => lines(from + offset));
    const refuse = createFieldThrower(data);
    function parseEntry<Value>(schema: z.ZodType<Value>): Value {
      const result = schema.safeParse(data.value);
      if (result.success) return result.data;
      const { path = [], message = '' } = result.error.issues[0] ?? {};
      return refuse(path as FieldPath, `${path.join('.')}: ${message.replace(/^Invalid input: /, '')}.`);
    }
    const has = (key: string): boolean => isObject(data.value) && key in data.value;
    if (!has('instance_id') && !has('question_id')) refuse([], `this is no task. ${EXPECTED}`);
    const task = has('instance_id')
      ? createSweBenchTask(parseEntry(sweBenchInstance), repositories)
      : createMemoryTask(parseEntry(memoryQuestion));
    if (seen.has(task.name)) refuse([], `${clip(task.name, 100)} is there twice. Keep one.`);
    seen.add(task.name);
    return task;
  });
}
