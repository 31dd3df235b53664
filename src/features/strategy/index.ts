// Enforces the conservative and the exploratory strategy. The other two strategies work through the settings of the
// `plan` and `team` features.

import * as z from 'zod';
import { describeCheckFailure } from '../../checks/compare-runs.ts';
import { checkTimeoutMs } from '../../checks/events.ts';
import { formatFailingTests } from '../../checks/prompts.ts';
import { runCheck } from '../../checks/run-check.ts';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { message } from '../../core/events.ts';
import { defineEvent, deny, type HookContext } from '../../core/feature.ts';
import { offersTool } from '../../core/services.ts';
import { clip } from '../../util/text.ts';
import { digestOfTree } from '../../workspace/snapshots/digest.ts';
import * as prompts from './prompts.ts';

const MAX_CHECK_OUTPUT_BYTES = 1500;
const MAX_SUMMARY_CHARS = 4000;

const summarised = defineEvent('strategy/summarised', z.string(), () => 'The exploring is done.');
const stepChecked = defineEvent('strategy/checked', z.object({ passed: z.boolean() }));
const checkSkipped = defineEvent('strategy/idled', z.null());

interface StrategyState {
  /** The strategy's instruction to the model. */
  rule?: string;
  /** The last step with a call that may have changed something. */
  lastWriteStep?: number;
  /** The last step that has been checked, or that needed no check. */
  lastCheckedStep?: number;
  hasRead?: boolean;
  /** The model has been told once that it has read nothing yet. */
  isReminded?: boolean;
  /** The model's summary of what it has read. It ends the exploring phase. */
  summary?: string;
}
type StrategyContext = HookContext<StrategyState>;

const isExploring = ({ own, run, host }: StrategyContext): boolean =>
  run.settings.strategy === 'exploratory' && own.summary === undefined && offersTool(host, 'read');
const isConservative = ({ run }: StrategyContext): boolean => run.settings.strategy === 'conservative';
const digestFiles = async ({ host }: StrategyContext): Promise<string | undefined> =>
  digestOfTree(await host.workspace.snapshots.scan());

export const strategy = defineBuiltin<StrategyState>({
  name: 'strategy',
  events: [summarised, stepChecked, checkSkipped],
  initial: {},

  reduce(own, event, run) {
    if (event.type === 'message' && event.from === 'strategy') {
      own.rule ??= event.text;
      own.isReminded ||= event.text === prompts.NOTHING_READ;
    }
    if (event.type === 'tool.started') {
      if (event.readOnly) own.hasRead = true;
      else own.lastWriteStep = run.steps;
    }
    if (stepChecked.is(event) || checkSkipped.is(event)) own.lastCheckedStep = run.steps;
    if (summarised.is(event)) own.summary = event.data;
    return own;
  },

  pinned: ({ rule, summary }) => (summary === undefined ? rule : prompts.pinnedSummary(summary)),
  open: openStrategy,
});

function openStrategy(): FeatureInstance<StrategyState> {
  /**
   * A digest of the files, taken before the first command since the last check. Without one, the files count as
   * changed.
   */
  let filesDigest: string | undefined;

  return {
    onStart(context) {
      const rule = isExploring(context) ? prompts.READ_FIRST : prompts.RULES[String(context.run.settings.strategy)];
      return { events: rule && !context.own.rule ? [message('strategy', rule)] : [] };
    },

    async beforeTool(context, { readOnly, tool }) {
      if (isExploring(context) && (!readOnly || tool.name === 'agent'))
        return { verdict: deny(prompts.DENIED_WHILE_EXPLORING) };
      if (readOnly || !isConservative(context)) return {};
      if (context.own.lastWriteStep === context.run.steps) return { verdict: deny(prompts.ONE_AT_A_TIME) };
      if (context.run.settings.verify && tool.target !== 'path') filesDigest ??= await digestFiles(context);
      return {};
    },

    /**
     * A step that has changed nothing needs no check. A file tool's status shows that; after a command, the files are
     * compared.
     */
    async afterTool(context, { tool, readOnly, result }) {
      if (readOnly || !isConservative(context) || !context.run.settings.verify) return {};
      const isUnchanged =
        tool.target === 'path'
          ? result.status === 'error'
          : filesDigest !== undefined && filesDigest === (await digestFiles(context));
      return { events: isUnchanged ? [checkSkipped(null)] : [] };
    },

    async beforeModel(context) {
      const { own, run, host } = context;
      const { verify } = run.settings;
      if (!isConservative(context) || !verify || own.lastWriteStep !== run.steps || own.lastCheckedStep === run.steps)
        return {};
      filesDigest = undefined;
      const options = { timeoutMs: checkTimeoutMs(run), label: 'Checking the step' };
      const ran = await runCheck(host, { command: String(verify), ...options });
      const output = [formatFailingTests(ran.report), host.outputs.excerpt(ran.ref, { limit: MAX_CHECK_OUTPUT_BYTES })];
      const failure = describeCheckFailure(ran);
      const text = prompts.checkResult(failure, output.filter(Boolean).join('\n'));
      return { events: [stepChecked({ passed: !failure }), message('strategy', text)] };
    },

    beforeEnd(context) {
      const { own, run } = context;
      if (!isExploring(context) || run.answer === undefined) return {};
      if (!own.hasRead && !own.isReminded) return { events: [message('strategy', prompts.NOTHING_READ)] };
      return { events: [summarised(clip(run.answer, MAX_SUMMARY_CHARS)), message('strategy', prompts.START_WORK)] };
    },
  };
}
