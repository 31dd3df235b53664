// Reads the tasks of a Markdown list. It goes by lines and not by CommonMark's rules, which people's indentation seldom meets.
import { UsageError } from '../../../util/errors.ts';
import { clip } from '../../../util/text.ts';
import type { ListedTask } from './listed-task.ts';

const MAX_CONTEXT_CHARS = 8000;

const ITEM =
  /^(?:(?:[-*+•◦–]|\d{1,9}[.)])(?:\s+|$|(?=\[[ xX]?\]))|(?:[-•]|\d{1,9}[.)])(?=\p{Lu})|(?=\[[ xX]?\]\s|[☐☑☒✓✔✅]))/u;
const CHECKBOX = /^(?:\[\s?([xX✓✔-]?)\s?\](?![([])|☐|([☑☒✓✔✅])\ufe0f?)\s*/;
const HEADING = /^(#{1,6})(?:\s+|$)/;
const RULE_OR_UNDERLINE = /^(?:[-*_]\s*){3}[-*_\s]*$|^=+$/;
const DONE_HEADING = /^\P{L}*(?:already )?(?:done|completed|finished)\P{L}*$/iu;
const NOTES_HEADING = /^\P{L}*(?:notes?|context|background|rules|constraints|conventions|guidelines)\P{L}*$/iu;
const TASK_HEADING = /^task\s*#?\d/i;
const FENCE = /^(?:`{3,}(?=[^`]*$)|~{3,})/;

interface Line {
  number: number;
  /** In columns. */
  indent: number;
  /** Without the indentation, and for an item or a heading without its mark. */
  text: string;
  raw: string;
  kind: 'item' | 'heading' | 'text' | 'code' | 'blank';
  level?: number;
}

interface Section {
  heading?: Line;
  parent?: Section;
  prose: Line[];
  /** Each item's own line, and then its details. */
  items: Line[][];
  /** It has items, or a section within it has. */
  hasItems?: boolean;
}

/** `file` is for error messages. */
export function parseMarkdownList(text: string, file: string): ListedTask[] {
  const lines = classifyLines(text, file);
  const taskLevel = findRepeatedLevel(lines.filter((line) => TASK_HEADING.test(line.text)));
  if (taskLevel) return tasksFromHeadings(lines, (line) => TASK_HEADING.test(line.text), taskLevel, file);
  const sections = groupIntoSections(withNotesAsText(lines));
  if (!sections[0]?.hasItems) {
    const tasks = tasksFromHeadings(lines, () => true, findRepeatedLevel(lines) ?? 0, file);
    // Headings with no text below any of them are the outline of an empty list.
    return tasks.some((task) => task.text !== task.title) ? tasks : [];
  }

  // A section without tasks, such as "Notes", is about all of them.
  const remarks = sections.filter(({ hasItems, prose }) => !hasItems && joinLines(prose)).map(describeSection);
  const sharedContext = clip(remarks.join('\n\n'), MAX_CONTEXT_CHARS);
  return sections.flatMap((section) => {
    if (!section.items.length) return [];
    const around: string[] = [];
    for (let each: Section | undefined = section; each; each = each.parent) around.unshift(describeSection(each));
    const context = [clip(around.filter(Boolean).join('\n\n'), MAX_CONTEXT_CHARS), sharedContext]
      .filter(Boolean)
      .join('\n\n');
    return section.items.flatMap(([item, ...details]) => {
      const task = item && toTask(item, joinLines(details), context, file);
      if (!task) return [];
      return isUnderDoneHeading(section) && !hasCheckbox(item) ? { ...task, isDone: true } : task;
    });
  });
}

const hasCheckbox = ({ kind, text }: Line): boolean => kind === 'item' && CHECKBOX.test(text);

const isUnderDoneHeading = ({ heading, parent }: Section): boolean =>
  DONE_HEADING.test(heading?.text ?? '') || (parent !== undefined && isUnderDoneHeading(parent));

/** In a list whose tasks have checkboxes, the plain bullets under a heading such as "Notes" are no tasks. */
function withNotesAsText(lines: Line[]): Line[] {
  if (!lines.some(hasCheckbox)) return lines;
  let isInNotes = false;
  return lines.map((line) => {
    if (line.kind === 'heading') isInNotes = NOTES_HEADING.test(line.text);
    return isInNotes && line.kind === 'item' && !hasCheckbox(line) ? { ...line, kind: 'text' } : line;
  });
}

function classifyLines(text: string, file: string): Line[] {
  const lines: Line[] = [];
  let fence: { marker: string; opening: Line } | undefined;
  let isInComment = false;
  for (const [index, raw] of withoutFrontMatter(text).split('\n').entries()) {
    const [margin = ''] = /^\s*/.exec(raw) ?? [];
    const content = raw.trim();
    const line: Line = {
      number: index + 1,
      indent: margin.replaceAll('\t', '    ').length,
      text: content,
      raw: raw.trimEnd(),
      kind: 'text',
    };
    const marker = FENCE.exec(content)?.[0];
    if (fence) {
      lines.push({ ...line, kind: 'code', indent: fence.opening.indent });
      if (content === marker && marker.startsWith(fence.marker)) fence = undefined;
    } else if (isInComment || content.startsWith('<!--')) isInComment = !content.includes('-->');
    else if (marker) {
      fence = { marker, opening: line };
      lines.push({ ...line, kind: 'code' });
    } else lines.push(classifyLine(line, lines.at(-1)));
  }
  if (fence)
    throw new UsageError(
      `${file}:${fence.opening.number}: this code fence is never closed, so it would hide the tasks below it. Close it.`,
    );
  return lines;
}

/** An underline turns `previous` into a heading. */
function classifyLine(line: Line, previous: Line | undefined): Line {
  const { text, indent } = line;
  if (!text) return { ...line, kind: 'blank' };
  if (RULE_OR_UNDERLINE.test(text) && !indent) {
    if (previous?.kind === 'text' && !previous.indent && /^(?:=+|-+)$/.test(text))
      Object.assign(previous, { kind: 'heading', level: text.startsWith('=') ? 1 : 2 });
    return { ...line, kind: 'blank', raw: '' };
  }
  const heading = HEADING.exec(text);
  if (heading) return { ...line, kind: 'heading', level: heading[1]?.length, text: text.slice(heading[0].length) };
  const item = ITEM.exec(text);
  return item ? { ...line, kind: 'item', text: text.slice(item[0].length) } : line;
}

/** Its lines stay, empty, so that the later ones keep their numbers. */
const withoutFrontMatter = (text: string): string =>
  text.replace(/^---[ \t]*\n(?=[\w-]+:).*?\n---[ \t]*(?=\n|$)/s, (block) => block.replace(/[^\n]+/g, ''));

function groupIntoSections(lines: Line[]): Section[] {
  let section: Section = { prose: [], items: [] };
  const sections = [section];
  let item: Line[] | undefined;
  for (const line of lines) {
    const isIndented = item?.[0] !== undefined && line.indent > item[0].indent + Number(line.kind === 'item');
    // People leave a wrapped line, and a block of code, without indentation.
    const continues =
      line.kind === 'code' || line.kind === 'blank' || (line.kind === 'text' && item?.at(-1)?.kind !== 'blank');
    if (item && (isIndented || continues)) item.push(line);
    else if (line.kind === 'item') {
      item = [line];
      section.items.push(item);
      for (let each: Section | undefined = section; each; each = each.parent) each.hasItems = true;
    } else if (line.kind === 'heading') {
      let parent = section;
      while (parent.parent && (parent.heading?.level ?? 0) >= (line.level ?? 0)) parent = parent.parent;
      section = { heading: line, parent, prose: [], items: [] };
      sections.push(section);
      item = undefined;
    } else {
      section.prose.push(line);
      item = undefined;
    }
  }
  return sections;
}

/** The lines without the indentation that they share. */
function joinLines(lines: Line[]): string {
  const margins = lines.flatMap(({ raw }) => (raw ? raw.length - raw.trimStart().length : []));
  const shared = margins.reduce((least, margin) => Math.min(least, margin), Infinity);
  return lines
    .map(({ raw }) => raw.slice(shared))
    .join('\n')
    .replace(/^\n+/, '')
    .trimEnd();
}

const describeSection = ({ heading, prose }: Section): string =>
  [heading?.raw.trim(), joinLines(prose)].filter(Boolean).join('\n');

/** Returns nothing for an empty bullet. */
function toTask(line: Line, details: string, context: string, file: string): ListedTask | undefined {
  const [box = '', tick, symbol] = CHECKBOX.exec(line.text) ?? [];
  const first = line.text.slice(box.length);
  const text = [first, details].filter(Boolean).join('\n');
  if (!text) return undefined;
  return {
    at: () => `${file}:${line.number}`,
    title: text.split('\n', 1)[0] ?? '',
    text,
    context: context || undefined,
    after: [],
    settings: {},
    isDone: Boolean(tick || symbol) || /^~~[^~]+~~$/.test(first),
  };
}

/** The highest level that has more than one heading. */
const findRepeatedLevel = (lines: Line[]): number | undefined =>
  [1, 2, 3, 4, 5, 6].find((level) => lines.filter((line) => line.level === level).length > 1);

/** A task is a heading of that level with all below it. One that has checkboxes is done if all are ticked. */
function tasksFromHeadings(
  lines: Line[],
  isTask: (heading: Line) => boolean,
  level: number,
  file: string,
): ListedTask[] {
  const around: Line[] = [];
  const groups: Line[][] = [];
  let group = around;
  for (const line of lines) {
    if (line.level === level && isTask(line)) {
      group = [];
      groups.push(group);
    } else if ((line.level ?? Infinity) <= level) group = around;
    group.push(line);
  }
  const context = clip(joinLines(around), MAX_CONTEXT_CHARS);
  return groups.flatMap(([heading, ...body]) => {
    const task = heading && toTask(heading, joinLines(body), context, file);
    const steps = body.filter(hasCheckbox).map((step) => toTask(step, '', '', file));
    return task ? { ...task, isDone: task.isDone || (steps.length > 0 && steps.every((step) => step?.isDone)) } : [];
  });
}
