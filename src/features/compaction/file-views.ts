// Finds the calls that show the model a file's text: its reads, and its own writes and edits.
import { resolve } from 'node:path';
import type { Call, ContextEntry } from '../../core/context.ts';
import type { JsonObject } from '../../util/json.ts';

/** A command that does nothing but print one file, or a range of its lines. */
const PRINTS_A_FILE = /^(?:(?:cat|nl)(?: -\w+)*|sed -n ['"]?\d+,\d+p['"]?) ([\w./@-]+)$/;
const HAS_MORE_LINES = /^\[Lines \d+-\d+ of /m;

export interface FileView {
  call: Call;
  step: number;
  /** Absolute. */
  path: string;
  isChange: boolean;
  /** It shows all of the file, so every earlier view is out of date or a repeat. */
  isWhole: boolean;
}

export const isChangeTool = (tool: string): boolean => tool === 'edit' || tool === 'write';

/** The absolute path of the file whose text this call would show, if any. */
export function viewedPath(folder: string, { tool, input }: { tool: string; input: JsonObject }): string | undefined {
  if (tool === 'read' || isChangeTool(tool)) return resolve(folder, String(input.path));
  const printed = tool === 'bash' ? PRINTS_A_FILE.exec(String(input.command).trim())?.[1] : undefined;
  return printed && resolve(folder, printed);
}

/** Oldest first, and without what is masked. A picture is no text that an edit could quote. */
export function findFileViews(context: readonly ContextEntry[], folder: string): FileView[] {
  return context.flatMap((entry) =>
    entry.kind === 'message' ? [] : entry.calls.flatMap((call) => viewOf(call, entry.step, folder) ?? []),
  );
}

function viewOf(call: Call, step: number, folder: string): FileView | undefined {
  const { started, result, isMasked } = call;
  if (isMasked || !started || result?.status !== 'ok' || result.images?.length) return undefined;
  const path = viewedPath(folder, started);
  if (!path) return undefined;
  const isWholeRead = started.tool === 'read' && /^ *1\t/.test(result.text) && !HAS_MORE_LINES.test(result.text);
  return { call, step, path, isChange: isChangeTool(started.tool), isWhole: isWholeRead || started.tool === 'write' };
}

/** The first and the last line that a view shows. If its result does not say, that may be any line. */
export function shownLines({ call: { started, result } }: FileView): { first: number; last: number } {
  const text = result?.text ?? '';
  const numbered = Array.from(text.matchAll(/^ *(\d+)\t/gm), ([, number]) => Number(number));
  if (started?.tool === 'read') return { first: numbered[0] ?? 1, last: numbered.at(-1) ?? 1 };
  const written = started?.input.content ?? started?.input.new_string;
  const first = started?.tool === 'write' ? 1 : Number(/ at line (\d+)/.exec(text)?.[1]);
  if (typeof written !== 'string' || !first) return { first: 1, last: Number.MAX_SAFE_INTEGER };
  return { first, last: first + written.trimEnd().split('\n').length - 1 };
}

/** The refs of the views that come before a whole view of the same file. */
export function findOutdatedViews(views: readonly FileView[]): Set<string> {
  const shownWhole = new Set<string>();
  const outdated = new Set<string>();
  for (const { call, path, isWhole } of views.toReversed()) {
    if (shownWhole.has(path)) outdated.add(call.ref);
    if (isWhole) shownWhole.add(path);
  }
  return outdated;
}
