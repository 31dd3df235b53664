// Holds a run to the conservative or the exploratory way of working. The other two are settings of `plan` and `team`.

import * as z from 'zod';
import { checkTimeOf } from '../../checks/events.ts';
import { failureOf } from '../../checks/facts.ts';
import { failingTests } from '../../checks/prompts.ts';
import { runCheck } from '../../checks/run-check.ts';
import { message } from '../../core/events.ts';
import { type Context, defineEvent, defineFeature, deny, type Feature } from '../../core/feature.ts';
import { offers } from '../../core/host.ts';
import { clip } from '../../core/text.ts';
import { digestOfTree } from '../../workspace/snapshots/digest.ts';
import * as words from './words.ts';

const SHOWN_BYTES = 1500;
const LONGEST_SUMMARY = 4000;

const summarised = defineEvent('strategy/summarised', z.string(), () => 'The exploring is done.');
const checked = defineEvent('strategy/checked', z.object({ passed: z.boolean() }));
const idled = defineEvent('strategy/idled', z.null());

interface Own {
  rule?: string;
  /** The last step with a call that may have changed something, and the last that has been checked or needed no check. */
  actedAt?: number;
  checkedAt?: number;
  hasRead?: boolean;
  isReminded?: boolean;
  summary?: string;
}
type Here = Context<Own>;

const isExploring = ({ own, run, host }: Here): boolean =>
  run.settings.strategy === 'exploratory' && own.summary === undefined && offers(host, 'read');
const isCareful = ({ run }: Here): boolean => run.settings.strategy === 'conservative';
const filesOf = async ({ host }: Here): Promise<string | undefined> =>
  digestOfTree(await host.workspace.snapshots.scan());

export function strategy(): Feature {
  /** A digest of the files as they were when last seen. Where it is not known, they count as changed. */
  let seen: string | undefined;

  return defineFeature<Own>({
    name: 'strategy',
    events: [summarised, checked, idled],
    initial: {},

    reduce(own, event, run) {
      if (event.type === 'message' && event.from === 'strategy') {
        own.rule ??= event.text;
        own.isReminded ||= event.text === words.NOTHING_READ;
      }
      if (event.type === 'tool.started')
        Object.assign(own, event.readOnly ? { hasRead: true } : { actedAt: run.steps });
      if (checked.is(event) || idled.is(event)) own.checkedAt = run.steps;
      if (summarised.is(event)) own.summary = event.data;
      return own;
    },

    onStart(here) {
      const rule = isExploring(here) ? words.READ_FIRST : words.RULES[String(here.run.settings.strategy)];
      return { events: rule && !here.own.rule ? [message('strategy', rule)] : [] };
    },

    async beforeTool(here, { readOnly, tool }) {
      if (isExploring(here) && (!readOnly || tool.name === 'agent')) return { verdict: deny(words.NOT_YET) };
      if (readOnly || !isCareful(here)) return {};
      if (here.own.actedAt === here.run.steps) return { verdict: deny(words.ONE_AT_A_TIME) };
      if (here.run.settings.verify && tool.target !== 'path') seen ??= await filesOf(here);
      return {};
    },

    /** A file tool's result says whether it has changed anything. After any other call only the files can tell. */
    async afterTool(here, { tool, readOnly, result }) {
      if (readOnly || !isCareful(here) || !here.run.settings.verify) return {};
      const isSame =
        tool.target === 'path' ? result.status === 'error' : seen !== undefined && seen === (await filesOf(here));
      return { events: isSame ? [idled(null)] : [] };
    },

    async beforeModel(here) {
      const { own, run, host } = here;
      const { verify } = run.settings;
      if (!isCareful(here) || !verify || own.actedAt !== run.steps || own.checkedAt === run.steps) return {};
      seen = undefined;
      const options = { timeoutMs: checkTimeOf(run), label: 'Checking the step' };
      const ran = await runCheck(host, { command: String(verify), ...options });
      const output = [failingTests(ran.report), host.outputs.excerpt(ran.ref, { limit: SHOWN_BYTES })];
      const failure = failureOf(ran);
      const text = words.checked(failure, output.filter(Boolean).join('\n'));
      return { events: [checked({ passed: !failure }), message('strategy', text)] };
    },

    beforeEnd(here) {
      const { own, run } = here;
      if (!isExploring(here) || run.answer === undefined) return {};
      if (!own.hasRead && !own.isReminded) return { events: [message('strategy', words.NOTHING_READ)] };
      return { events: [summarised(clip(run.answer, LONGEST_SUMMARY)), message('strategy', words.GO_ON)] };
    },

    pinned: ({ rule, summary }) => (summary === undefined ? rule : words.found(summary)),
  });
}
