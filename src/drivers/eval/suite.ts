// Reading a suite: a folder of Harbor tasks, one such task, or a public benchmark's file.
import { basename, join } from 'node:path';
import picomatch from 'picomatch';
import type * as z from 'zod';
import { linesOf } from '../../formats/data.ts';
import { jsonData } from '../../formats/json.ts';
import { namesIn, readData, refuser } from '../../formats/user-files.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { didYouMean, type Path } from '../../util/fields.ts';
import { isObject } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';
import { clip, count, grouped } from '../../util/text.ts';
import { objectsIn } from './formats/entries.ts';
import { harborTask, isHarborTask } from './formats/harbor.ts';
import { memoryQuestion, memoryTask } from './formats/long-mem-eval.ts';
import { sweInstance, sweTask } from './formats/swe-bench.ts';
import type { Setting } from './state.ts';
import type { Task } from './task.ts';

const MOST_TASKS = 10_000;
const LARGEST_FILE = 4e8;
const MOST_FAULTS = 20;
const EXPECTED = 'Expected JSON with an instance_id, as in SWE-bench, or a question_id, as in LongMemEval.';

const byName = new Intl.Collator('en', { numeric: true }).compare;

export function readSuite({ suite, only, repositories }: Pick<Setting, 'suite' | 'only' | 'repositories'>): Task[] {
  const readers = statOf(suite)?.isDirectory() ? inFolder(suite) : inFile(suite, repositories);
  if (!readers.length) throw new UsageError(`${suite} has no tasks. A task is a folder with an instruction.md.`);
  if (readers.length > MOST_TASKS) throw new UsageError(`${suite} has over ${grouped(MOST_TASKS)} tasks. Split it.`);

  const [tasks, faults]: [Task[], string[]] = [[], []];
  for (const read of readers) {
    try {
      tasks.push(read());
    } catch (error) {
      faults.push(messageOf(error));
    }
  }
  const more = faults.length > MOST_FAULTS ? [`And ${count(faults.length - MOST_FAULTS, 'more fault')}.`] : [];
  if (faults.length) throw new UsageError([...faults.slice(0, MOST_FAULTS), ...more].join('\n'));

  const names = tasks.map(({ name }) => name);
  const fits = (name: string, pattern: string): boolean => picomatch.isMatch(name, pattern || '/', { nocase: true });
  const idle = only.find((pattern) => !names.some((name) => fits(name, pattern)));
  if (idle !== undefined)
    throw new UsageError(`No task of ${basename(suite)} fits "${idle}". ${didYouMean(idle, names)}`);
  return tasks.filter(({ name }) => !only.length || only.some((pattern) => fits(name, pattern)));
}

function inFolder(suite: string): (() => Task)[] {
  const below = namesIn(suite).flatMap((name) => (name.startsWith('.') ? [] : join(suite, name)));
  const folders = isHarborTask(suite) ? [suite] : below.filter(isHarborTask).sort(byName);
  return folders.map((folder) => () => harborTask(folder));
}

/** A JSON list, or JSON lines. */
function inFile(file: string, repositories: string): (() => Task)[] {
  const text = readData(file, LARGEST_FILE);
  const lines = linesOf(text, file);
  const spans = objectsIn(text, lines, MOST_TASKS + 1);
  if (!spans.length) throw new UsageError(`${file}:1: it has no tasks. ${EXPECTED}`);

  const seen = new Set<string>();
  return spans.map(([from, to]) => () => {
    const data = jsonData(text.slice(from, to), (offset) => lines(from + offset));
    const refuse = refuser(data);
    function parsed<Value>(schema: z.ZodType<Value>): Value {
      const { data: value, error } = schema.safeParse(data.value);
      const [{ path = [], message = '' } = {}] = error?.issues ?? [];
      return value ?? refuse(path as Path, `${path.join('.')}: ${message.replace(/^Invalid input: /, '')}.`);
    }
    const has = (key: string): boolean => isObject(data.value) && key in data.value;
    if (!has('instance_id') && !has('question_id')) refuse([], `this is no task. ${EXPECTED}`);
    const task = has('instance_id') ? sweTask(parsed(sweInstance), repositories) : memoryTask(parsed(memoryQuestion));
    if (seen.has(task.name)) refuse([], `${clip(task.name, 100)} is there twice. Keep one.`);
    seen.add(task.name);
    return task;
  });
}
