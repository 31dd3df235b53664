// Steps as plain text: in full for a model that is to summarise them, or as a short list if no model gives a summary.
import type { Call, ContextEntry, StepEntry } from '../../core/context.ts';
import { textOf } from '../../core/model.ts';
import { findErrorLines } from '../../util/output.ts';
import { clip, estimateTokens, lastLine, oneLine } from '../../util/text.ts';
import { describeCall, describeStatus } from './mask-outputs.ts';

const MAX_TEXT_CHARS = 6000;
const MAX_ARGUMENTS_CHARS = 1500;
const MAX_CALLS_PER_LINE = 5;

export function formatEntry(entry: ContextEntry): string {
  if (entry.kind === 'message')
    return `[${entry.from}] ${entry.from === 'summary' ? entry.text : clip(entry.text, MAX_TEXT_CHARS)}`;
  const calls = entry.calls.map(
    ({ ref, name, arguments: args, result }) =>
      `${name} ${clip(args, MAX_ARGUMENTS_CHARS)}\n[result ${ref}] ${clip(result?.text ?? '', MAX_TEXT_CHARS)}`,
  );
  return [`[step ${entry.step}] ${clip(textOf(entry.parts), MAX_TEXT_CHARS)}`, ...calls].join('\n');
}

/** A line for each step. If they do not all fit, the oldest are left out. */
export function formatStepList(steps: readonly StepEntry[], maxTokens: number): string {
  const lines: string[] = [];
  let tokensLeft = maxTokens;
  for (const line of steps.toReversed().map(formatStepLine)) {
    tokensLeft -= estimateTokens(line);
    if (tokensLeft < 0) break;
    lines.unshift(line);
  }
  const omitted = lines.length < steps.length ? ` The first ${steps.length - lines.length} are left out.` : '';
  return [`A list of the steps, made without a model.${omitted}`, ...lines].join('\n');
}

function formatStepLine({ step, parts, calls }: StepEntry): string {
  const callTexts = calls.slice(0, MAX_CALLS_PER_LINE).map(formatCall);
  return [`${step}.`, oneLine(textOf(parts), 160), callTexts.join('; ')].filter(Boolean).join(' ');
}

function formatCall(call: Call): string {
  const newString = call.started?.input.new_string;
  const replacement = newString ? ` to "${oneLine(String(newString), 60)}"` : '';
  const outcome = [describeStatus(call), keyOutputLine(call)].filter(Boolean).join(', ');
  return `${describeCall(call, 80)}${replacement} (${call.ref}: ${outcome})`;
}

/** The first error of a call that failed, or else the last line of its output. */
function keyOutputLine({ isMasked, started, result }: Call): string {
  if (isMasked || started?.readOnly) return '';
  const text = result?.text ?? '';
  const firstError = result?.status === 'ok' ? undefined : findErrorLines(text, 1)[0];
  return firstError || lastLine(text, 80);
}
