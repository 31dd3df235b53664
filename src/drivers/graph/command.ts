// Runs the commands of a node: its `run`, `when` and `verify`. Inputs reach a command in variables and on stdin, and
// are never inserted into its text.

import { describeCheckFailure, testIds, testsWithStatus } from '../../checks/compare-runs.ts';
import { checkTimeoutMs } from '../../checks/events.ts';
import { runCheck } from '../../checks/run-check.ts';
import { type CommandResult, MAX_STREAMS_BYTES, type RunOptions } from '../../core/host.ts';
import { describeEnd, succeeded } from '../../core/workspace.ts';
import type { Json } from '../../util/json.ts';
import { formatBytes, formatList, lastLine } from '../../util/text.ts';
import { extractUrls, isVerifiedDownload } from '../../util/urls.ts';
import { activateProjectScript } from '../../workspace/process/project-environment.ts';
import type { GraphContext } from './context.ts';
import type { AttemptOutcome } from './state.ts';
import { checkMinItems, findSchemaError } from './validate-output.ts';
import { formatValue, itemsOf, loadValue, parseExactJson, storeValue } from './values.ts';
import type { WorkItem, WorkItemAttempt } from './work-item.ts';

const DEFAULT_TIMEOUT_MS = 3_600_000;
/** A check or a condition gets this long even if the node's time is almost up. */
const MIN_TIMEOUT_MS = 1000;
/** Linux refuses to start a program with a much larger environment variable. */
const MAX_VARIABLE_BYTES = 120_000;

const compactText = (value: Json): string => (typeof value === 'string' ? value : JSON.stringify(value));

export function commandVariables(
  { item, inputs, gapsRef }: WorkItem,
  { host: { outputs } }: GraphContext,
): Record<string, string> {
  const variables: Record<string, string> = {};
  if (item !== undefined) {
    const text = compactText(item);
    if (Buffer.byteLength(text) <= MAX_VARIABLE_BYTES) variables.ITEM = text;
  }
  for (const { name, ref } of inputs) variables[`INPUT_${name.toUpperCase().replace(/\W/g, '_')}`] = outputs.path(ref);
  if (gapsRef) variables.GAPS = outputs.path(gapsRef);
  return variables;
}

/** A command's stdin is the foreach item, or else the node's first input. */
function commandOptions(
  workItem: WorkItem,
  context: GraphContext,
  { timeoutMs, label, env }: Partial<RunOptions>,
): RunOptions {
  const { item, inputs, deadline } = workItem;
  const defaultTimeoutMs = Math.min(checkTimeoutMs(context.run), Math.max(deadline.remainingMs(), MIN_TIMEOUT_MS));
  return {
    label,
    timeoutMs: timeoutMs ?? defaultTimeoutMs,
    input: item === undefined ? formatValue(loadValue(context.host.outputs, inputs[0]?.ref) ?? '') : compactText(item),
    env: { ...commandVariables(workItem, context), ...env },
  };
}

/** Runs a node's `run` or `when` command. */
export const runNodeCommand = (
  workItem: WorkItem,
  context: GraphContext,
  command: string,
  options: Partial<RunOptions> = {},
): Promise<CommandResult> =>
  context.host.run(command, { ...commandOptions(workItem, context, options), prelude: activateProjectScript() });

/** Runs a node's `verify` on the output that is stored under `ref`. Returns why it fails, if it does. */
export async function verifyOutput(
  workItem: WorkItem,
  context: GraphContext,
  command: string,
  ref: string,
): Promise<string | undefined> {
  const env = { OUTPUT: context.host.outputs.path(ref) };
  const result = await runCheck(context.host, { command, ...commandOptions(workItem, context, { env }) });
  const failing = testIds(testsWithStatus(result.report, 'failed'));
  const failure = describeCheckFailure(result);
  if (!failure) return undefined;
  const detail = formatList(failing, 5) || lastOutputLine(result);
  return detail ? `verify failed (${failure}: ${detail})` : `verify failed (${failure})`;
}

const lastOutputLine = ({ streams }: Pick<CommandResult, 'streams'>): string =>
  lastLine(streams?.stderr || streams?.stdout || '', 200);

export const describeFailure = (result: CommandResult): string =>
  [describeEnd(result.end), lastOutputLine(result)].filter(Boolean).join(': ');

export async function runCommandAttempt(attempt: WorkItemAttempt, context: GraphContext): Promise<AttemptOutcome> {
  const { workItem, work, variant, timeoutMs } = attempt;
  const { run: command = '', verify } = work;
  const { outputs } = context.host;
  const env = variant.fallback ? { FALLBACK: variant.fallback } : undefined;
  const commandTimeoutMs = work.timeout ? timeoutMs : Math.min(timeoutMs, DEFAULT_TIMEOUT_MS);
  const result = await runNodeCommand(workItem, context, command, {
    timeoutMs: commandTimeoutMs,
    label: workItem.label,
    env,
  });
  if (outputs.size(result.ref) > MAX_STREAMS_BYTES) {
    const why = `it printed more than ${formatBytes(MAX_STREAMS_BYTES)}; have it write a file, and print the file's name`;
    return { opened: [], trouble: { kind: 'failure', why } };
  }

  const text = result.streams?.stdout.replace(/(?<![\r\n])[\r\n]+$/, '') ?? '';
  const value = parseStdout(text, attempt);
  if (!succeeded(result.end)) {
    const ref = text ? await storeValue(outputs, value) : undefined;
    const kind = result.end.how === 'timeout' ? 'timeout' : 'failure';
    return { ref, opened: [], trouble: { kind, why: describeFailure(result) } };
  }

  const ref = await storeValue(outputs, value);
  const checkFailure = verify ? await verifyOutput(workItem, context, verify, ref) : undefined;
  const why = checkFailure ?? (await findSchemaError(value, attempt));
  const opened = isVerifiedDownload(command) ? extractUrls(`${command} ${compactText(workItem.item ?? '')}`) : [];
  return { ref, opened, trouble: why ? { kind: 'failure', why } : checkMinItems(value, workItem) };
}

/** The output is JSON if it looks like JSON or the schema needs that, a list of lines if a list is needed, or text. */
function parseStdout(text: string, { workItem, work: { schema } }: WorkItemAttempt): Json {
  const isJson = /^\s*[[{]/.test(text) || (schema && schema.type !== 'string');
  const value = isJson ? (parseExactJson(text) ?? text) : text;
  return workItem.isList && !schema && !Array.isArray(value) ? itemsOf(text) : value;
}
