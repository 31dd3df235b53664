// Holds a run to the conservative or the exploratory way of working. The other two are settings of `plan` and `team`.

import * as z from 'zod';
import { checkTimeOf } from '../../checks/events.ts';
import { failureOf } from '../../checks/facts.ts';
import { failingTests } from '../../checks/prompts.ts';
import { runCheck } from '../../checks/run-check.ts';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { message } from '../../core/events.ts';
import { defineEvent, deny, type HookContext } from '../../core/feature.ts';
import { offersTool } from '../../core/services.ts';
import { clip } from '../../util/text.ts';
import { digestOfTree } from '../../workspace/snapshots/digest.ts';
import * as prompts from './prompts.ts';

const SHOWN_BYTES = 1500;
const LONGEST_SUMMARY = 4000;

const summarised = defineEvent('strategy/summarised', z.string(), () => 'The exploring is done.');
const checked = defineEvent('strategy/checked', z.object({ passed: z.boolean() }));
const idled = defineEvent('strategy/idled', z.null());

interface StrategyState {
  rule?: string;
  /** The last step with a call that may have changed something, and the last that has been checked or needed no check. */
  actedAt?: number;
  checkedAt?: number;
  hasRead?: boolean;
  isReminded?: boolean;
  summary?: string;
}
type StrategyContext = HookContext<StrategyState>;

const isExploring = ({ own, run, host }: StrategyContext): boolean =>
  run.settings.strategy === 'exploratory' && own.summary === undefined && offersTool(host, 'read');
const isCareful = ({ run }: StrategyContext): boolean => run.settings.strategy === 'conservative';
const filesOf = async ({ host }: StrategyContext): Promise<string | undefined> =>
  digestOfTree(await host.workspace.snapshots.scan());

export const strategy = defineBuiltin<StrategyState>({
  name: 'strategy',
  events: [summarised, checked, idled],
  initial: {},

  reduce(own, event, run) {
    if (event.type === 'message' && event.from === 'strategy') {
      own.rule ??= event.text;
      own.isReminded ||= event.text === prompts.NOTHING_READ;
    }
    if (event.type === 'tool.started') Object.assign(own, event.readOnly ? { hasRead: true } : { actedAt: run.steps });
    if (checked.is(event) || idled.is(event)) own.checkedAt = run.steps;
    if (summarised.is(event)) own.summary = event.data;
    return own;
  },

  pinned: ({ rule, summary }) => (summary === undefined ? rule : prompts.found(summary)),
  open: openStrategy,
});

function openStrategy(): FeatureInstance<StrategyState> {
  /** A digest of the files as they were when last seen. Where it is not known, they count as changed. */
  let seen: string | undefined;

  return {
    onStart(context) {
      const rule = isExploring(context) ? prompts.READ_FIRST : prompts.RULES[String(context.run.settings.strategy)];
      return { events: rule && !context.own.rule ? [message('strategy', rule)] : [] };
    },

    async beforeTool(context, { readOnly, tool }) {
      if (isExploring(context) && (!readOnly || tool.name === 'agent')) return { verdict: deny(prompts.NOT_YET) };
      if (readOnly || !isCareful(context)) return {};
      if (context.own.actedAt === context.run.steps) return { verdict: deny(prompts.ONE_AT_A_TIME) };
      if (context.run.settings.verify && tool.target !== 'path') seen ??= await filesOf(context);
      return {};
    },

    /** A file tool's result says whether it has changed anything. After any other call only the files can tell. */
    async afterTool(context, { tool, readOnly, result }) {
      if (readOnly || !isCareful(context) || !context.run.settings.verify) return {};
      const isSame =
        tool.target === 'path' ? result.status === 'error' : seen !== undefined && seen === (await filesOf(context));
      return { events: isSame ? [idled(null)] : [] };
    },

    async beforeModel(context) {
      const { own, run, host } = context;
      const { verify } = run.settings;
      if (!isCareful(context) || !verify || own.actedAt !== run.steps || own.checkedAt === run.steps) return {};
      seen = undefined;
      const options = { timeoutMs: checkTimeOf(run), label: 'Checking the step' };
      const ran = await runCheck(host, { command: String(verify), ...options });
      const output = [failingTests(ran.report), host.outputs.excerpt(ran.ref, { limit: SHOWN_BYTES })];
      const failure = failureOf(ran);
      const text = prompts.checked(failure, output.filter(Boolean).join('\n'));
      return { events: [checked({ passed: !failure }), message('strategy', text)] };
    },

    beforeEnd(context) {
      const { own, run } = context;
      if (!isExploring(context) || run.answer === undefined) return {};
      if (!own.hasRead && !own.isReminded) return { events: [message('strategy', prompts.NOTHING_READ)] };
      return { events: [summarised(clip(run.answer, LONGEST_SUMMARY)), message('strategy', prompts.GO_ON)] };
    },
  };
}
