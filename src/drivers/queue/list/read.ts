// Reads a list of tasks in whichever format it has, names its tasks, and puts them in an order that `after` allows.
import { stripVTControlCharacters } from 'node:util';
import { createLineLocator, type ParsedData } from '../../../formats/data.ts';
import { parseJsonData } from '../../../formats/json.ts';
import { parseYamlData } from '../../../formats/yaml.ts';
import { UsageError } from '../../../util/errors.ts';
import { didYouMean } from '../../../util/fields.ts';
import { parseJson } from '../../../util/json.ts';
import { clip, formatNumber, oneLine } from '../../../util/text.ts';
import { topologicalSort } from '../../../util/topological-sort.ts';
import type { QueueTask } from '../events.ts';
import { createNamer, nameFrom, slugOf } from '../names.ts';
import { parseDataList } from './data.ts';
import type { ListedTask } from './listed-task.ts';
import { parseMarkdownList } from './markdown.ts';

export const MAX_LIST_BYTES = 4e6;
export const MAX_TASKS = 10_000;
const MAX_TITLE_CHARS = 200;

export interface ListOptions {
  /** Masks the secrets in a text. */
  mask(text: string): string;
  /** For tasks that are added to a queue: the name of its task that `after` means, if there is one. */
  findEarlier?(given: string): string | undefined;
}

export type LocatedTask = QueueTask & Pick<ListedTask, 'at'>;

/** `file` chooses the format by its extension, and stands in error messages. */
export function parseTaskList(text: string, file: string, options: ListOptions): LocatedTask[] {
  const listed = parseByFormat(stripVTControlCharacters(text), file);
  if (!listed.length)
    throw new UsageError(
      `${file}:1: there is no task in it. Begin each task's line with "- ", and indent its details.`,
    );
  if (listed.every(({ isDone }) => isDone))
    throw new UsageError(`${listed[0]?.at()}: every task is ticked off, so there is nothing to do.`);
  const excess = listed.filter(({ isDone }) => !isDone)[MAX_TASKS];
  if (excess)
    throw new UsageError(`${excess.at()}: a queue may have up to ${formatNumber(MAX_TASKS)} tasks. Split the list.`);
  return arrangeTasks(listed, options);
}

function parseByFormat(text: string, file: string): ListedTask[] {
  const [, extension = ''] = /\.(\w+)$/.exec(file.toLowerCase()) ?? [];
  if (['md', 'markdown'].includes(extension)) return parseMarkdownList(text, file);
  const isJson = ['json', 'jsonl', 'ndjson'].includes(extension) || /^\s*(?:\{|\[\s*(?:[{"]|\]\s*$))/.test(text);
  const isYaml = ['yaml', 'yml'].includes(extension) || /^(?:tasks|- (?:name|task|id|title)):/m.test(text);
  if (isJson && !extension.startsWith('y')) return parseDataList(parseJsonOrLines(text, file), { isJson: true });
  if (isYaml) return parseDataList(parseYamlData(text, createLineLocator(text, file)), { isJson: false });
  return parseMarkdownList(text, file);
}

/** The text is JSON lines if its first line is a whole value and others follow. */
function parseJsonOrLines(text: string, file: string): ParsedData {
  const lines = text
    .split('\n')
    .flatMap((line, index) => (/^\s*(?!\/\/)\S/.test(line) ? { line, at: `${file}:${index + 1}` } : []));
  if (lines.length < 2 || parseJson(lines[0]?.line ?? '') === undefined)
    return parseJsonData(text, createLineLocator(text, file));
  return {
    value: lines.map(({ line, at }) => parseJsonData(line, () => at).value),
    at: ([index]) => lines[Number(index)]?.at ?? `${file}:1`,
  };
}

/** Leaves out the tasks that are ticked off. A task that comes after one of those need not wait. */
export function arrangeTasks(listed: ListedTask[], { mask, findEarlier }: ListOptions): LocatedTask[] {
  const names = nameTasks(listed, mask);
  const byWord = new Map<string, ListedTask>();
  for (const task of listed) for (const word of [task.title, task.number]) if (word) byWord.set(slugOf(word), task);
  for (const [task, name] of names) byWord.set(slugOf(task.name ?? name), task).set(name, task);

  function resolveAfter(given: string, { at }: ListedTask): string[] {
    const other = byWord.get(slugOf(given));
    if (other) return other.isDone ? [] : [names.get(other) ?? ''];
    const earlier = findEarlier?.(given);
    if (earlier) return [earlier];
    throw new UsageError(
      `${at()}: there is no task "${clip(given, 60)}" to come after. ${didYouMean(given, [...names.values()])}`,
    );
  }

  const tasks = listed.flatMap((task): LocatedTask[] => {
    const { at, text, context, settings, isDone } = task;
    if (isDone) return [];
    if (mask(JSON.stringify(settings)) !== JSON.stringify(settings))
      throw new UsageError(
        `${at()}: this task's commands hold a secret, which would be recorded. Put it in a variable, and name that with --pass-env.`,
      );
    const after = [...new Set(task.after.flatMap((given) => resolveAfter(given, task)))];
    return [
      {
        at,
        name: names.get(task) ?? '',
        title: oneLine(mask(task.title), MAX_TITLE_CHARS),
        text,
        context,
        after,
        settings,
      },
    ];
  });
  return inOrder(tasks);
}

/** A name that the user has given must be unique. One that is made from a title gets a number, unless the task is the same. */
function nameTasks(listed: ListedTask[], mask: ListOptions['mask']): Map<ListedTask, string> {
  const names = new Map<ListedTask, string>();
  const seen = new Map<string, ListedTask>();
  const claimName = createNamer();
  for (const task of [...listed.filter(({ name }) => name), ...listed.filter(({ name, isDone }) => !name && !isDone)]) {
    const { name, number = '', title, text, context, settings } = task;
    const wanted = nameFrom(mask(name ?? `${number} ${title}`));
    const identity = name
      ? slugOf(name) || name
      : JSON.stringify([number, text.toLowerCase(), context?.slice(0, 500), settings]);
    const twin = seen.get(identity);
    if (twin) {
      const advice = name ? 'Rename one' : 'Remove one, or say how they differ';
      throw new UsageError(
        `${task.at()}: there are two tasks named ${wanted}. The other is at ${twin.at()}. ${advice}.`,
      );
    }
    seen.set(identity, task);
    names.set(task, claimName(wanted));
  }
  return names;
}

/** The list's own order, except that a task moves up to stand before one that comes after it. */
function inOrder(tasks: LocatedTask[]): LocatedTask[] {
  const byName = new Map(tasks.map((task) => [task.name, task]));
  const { cycle } = topologicalSort(new Map(tasks.map(({ name, after }) => [name, after])));
  if (cycle)
    throw new UsageError(
      `${byName.get(cycle[0] ?? '')?.at()}: these tasks wait for each other in a cycle: ${clip(cycle.join(' → '), 400)}. Take one "after" out.`,
    );

  const ordered = new Set<LocatedTask>();
  const pending = tasks.toReversed();
  for (let task = pending.pop(); task; task = pending.pop()) {
    const unmet = task.after.flatMap((name) => byName.get(name) ?? []).filter((other) => !ordered.has(other));
    if (unmet.length) pending.push(task, ...unmet.reverse());
    else ordered.add(task);
  }
  return [...ordered];
}
