// A child's side of its terms: the tools that it may use, what it has opened or missed, and handing its answer in.

import * as z from 'zod';
import { defineBuiltin } from '../../core/builtin-feature.ts';
import { defineEvent, deny, type FinishedCall, stop } from '../../core/feature.ts';
import { mayUse } from '../../core/roles.ts';
import { servicesOf } from '../../core/services.ts';
import { defineTool } from '../../core/tool.ts';
import { addressesIn, isDownload } from '../../util/sources.ts';
import { oneLine } from '../../util/text.ts';

const MOST_RETURNS = 3;
const MOST_GAPS = 20;

const opened = defineEvent('assignment/opened', z.array(z.string()));
const missed = defineEvent('assignment/missed', z.string(), (what) => `Missing: ${what}`);
const returned = defineEvent('assignment/returned', z.string(), (why) => oneLine(why, 200));

interface AssignmentState {
  opened: string[];
  gaps: string[];
  returns: number;
}

/** What a parent's `onRequest` gets. To an answer it replies with its objection, if it has one. */
export type Request =
  { kind: 'answer'; answer: string; opened: string[]; hasGaps: boolean } | { kind: 'follow-up'; action: string };

const missing = defineTool({
  name: 'missing',
  description: 'Say that some data could not be had. The later work and the user are told.',
  input: z.object({ what: z.string().trim().min(1) }),
  example: { what: "Acme's prices: its site is down" },
  readOnly: true,
  timeout: 5,
  run: ({ what }) => ({ text: 'Noted. Go on with the rest.', events: [missed(oneLine(what, 300))] }),
});

const followUp = defineTool({
  name: 'follow_up',
  description: 'Have a fresh run fill a gap once you are done. It knows only what action says.',
  input: z.object({ action: z.string().trim().min(1).max(4000) }),
  example: { action: "Find Acme's prices in an archive or a review, since acme.example is down." },
  readOnly: true,
  inTurn: true,
  timeout: 30,
  run: async ({ action }, { host }) => String(await servicesOf(host).askParent({ kind: 'follow-up', action })),
});

export const assignment = defineBuiltin<AssignmentState>({
  name: 'assignment',
  events: [opened, missed, returned],
  initial: { opened: [], gaps: [], returns: 0 },

  reduce(own, event) {
    if (opened.is(event)) own.opened.push(...event.data);
    if (missed.is(event) && own.gaps.length < MOST_GAPS) own.gaps.push(event.data);
    if (returned.is(event)) own.returns++;
    return own;
  },

  discover: ({ run }) => ({ tools: run.terms?.mayReportGaps ? [missing, followUp] : [] }),

  beforeTool: ({ run }, { tool: { name } }) =>
    mayUse(run.terms, name) ? {} : { verdict: deny(`Denied: ${name} is not among the tools of your role.`) },

  afterTool({ own, run }, call) {
    const news = run.terms ? openedBy(call).filter((address) => !own.opened.includes(address)) : [];
    return { events: news.length ? [opened(news)] : [] };
  },

  async deliverAnswer({ own, run: { terms, answer = '' }, host }) {
    if (!terms?.isJudged) return {};
    const objection = await servicesOf(host).askParent({
      kind: 'answer',
      answer,
      opened: [...own.opened],
      hasGaps: own.gaps.length > 0,
    });
    if (typeof objection !== 'string') return {};
    return own.returns < MOST_RETURNS
      ? { events: [returned(objection)], verdict: deny(objection) }
      : { verdict: stop('misfit', `Its answer was sent back ${MOST_RETURNS} times. ${objection}`) };
  },

  report: ({ opened, gaps }) =>
    opened.length || gaps.length
      ? { label: 'Sources', text: `${opened.length} opened`, value: { opened: [...opened], gaps: [...gaps] } }
      : undefined,
});

/** By what the tool itself says, never by what a page or a command prints. */
function openedBy({ tool, input, sources, result: { status } }: FinishedCall): string[] {
  if (status !== 'ok') return [];
  const reported = addressesIn(sources.join(' '));
  if (tool.name === 'browser') return reported;
  const command = String(input.command);
  if (tool.name === 'bash')
    return /^(?:curl|wget) [^;|&#\n$`]+$/.test(command) && isDownload(command) ? addressesIn(command) : [];
  return [...addressesIn([input.url ?? input.urls ?? []].flat().join(' ')), ...reported];
}
