// Steps as plain text: in full for a model that is to summarise them, and in brief where no model will.
import type { Entry, StepEntry } from '../../core/context.ts';
import { textOf } from '../../core/model.ts';
import { errorLines } from '../../util/output.ts';
import { clip, estimateTokens, lastLine, oneLine } from '../../util/text.ts';
import { describeCall, endingOf } from './mask-outputs.ts';

const LONGEST_PIECE = 6000;

export function transcriptOf(entry: Entry): string {
  if (entry.kind === 'message')
    return `[${entry.from}] ${entry.from === 'summary' ? entry.text : clip(entry.text, LONGEST_PIECE)}`;
  const calls = entry.calls.map(
    ({ ref, name, arguments: written, result }) =>
      `${name} ${clip(written, LONGEST_PIECE / 4)}\n[result ${ref}] ${clip(result?.text ?? '', LONGEST_PIECE)}`,
  );
  return [`[step ${entry.step}] ${clip(textOf(entry.parts), LONGEST_PIECE)}`, ...calls].join('\n');
}

/** A line for each step, the newest first to get room. */
export function digestOf(steps: readonly StepEntry[], tokens: number): string {
  const lines: string[] = [];
  let room = tokens;
  for (const line of steps.toReversed().map(lineOf)) {
    room -= estimateTokens(line);
    if (room < 0) break;
    lines.unshift(line);
  }
  const left = lines.length < steps.length ? ` The first ${steps.length - lines.length} are left out.` : '';
  return [`A list of the steps, made without a model.${left}`, ...lines].join('\n');
}

function lineOf({ step, parts, calls }: StepEntry): string {
  const done = calls.slice(0, 5).map((call) => {
    const { status, text = '' } = call.result ?? {};
    const gist =
      call.isFolded || call.started?.readOnly ? '' : (status !== 'ok' && errorLines(text, 1)[0]) || lastLine(text, 80);
    const put = call.started?.input.new_string;
    return `${describeCall(call, 80)}${put ? ` to "${oneLine(String(put), 60)}"` : ''} (${call.ref}: ${endingOf(call)}${gist && `, ${gist}`})`;
  });
  return [`${step}.`, oneLine(textOf(parts), 160), done.join('; ')].filter(Boolean).join(' ');
}
