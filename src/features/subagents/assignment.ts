// Applies a parent's options inside a child run: limits its tools, records its sources and missing data, and submits
// its answer to the parent.

import * as z from 'zod';
import { defineBuiltin } from '../../core/builtin-feature.ts';
import { defineEvent, deny, type FinishedCall, stop } from '../../core/feature.ts';
import { mayUse } from '../../core/roles.ts';
import { servicesOf } from '../../core/services.ts';
import { defineTool } from '../../core/tool.ts';
import { oneLine } from '../../util/text.ts';
import { extractUrls, isVerifiedDownload } from '../../util/urls.ts';

const MAX_REJECTIONS = 3;
const MAX_GAPS = 20;

const sourcesOpened = defineEvent('assignment/opened', z.array(z.string()));
const gapReported = defineEvent('assignment/missed', z.string(), (what) => `Missing: ${what}`);
const answerRejected = defineEvent('assignment/returned', z.string(), (why) => oneLine(why, 200));

interface AssignmentState {
  /** The URLs that the child has opened. */
  opened: string[];
  /** The data that the child has reported as missing. */
  gaps: string[];
  /** How often the parent has rejected the answer. */
  rejections: number;
}

/**
 * What the child sends to its parent's `onRequest`. The parent rejects an answer by replying with a string, its reason.
 */
export type AssignmentRequest =
  { kind: 'answer'; answer: string; opened: string[]; hasGaps: boolean } | { kind: 'follow-up'; action: string };

const missingTool = defineTool({
  name: 'missing',
  description: 'Say that some data could not be had. The later work and the user are told.',
  input: z.object({ what: z.string().trim().min(1) }),
  example: { what: "Acme's prices: its site is down" },
  readOnly: true,
  timeout: 5,
  run: ({ what }) => ({ text: 'Noted. Go on with the rest.', events: [gapReported(oneLine(what, 300))] }),
});

const followUpTool = defineTool({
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
  events: [sourcesOpened, gapReported, answerRejected],
  initial: { opened: [], gaps: [], rejections: 0 },

  reduce(own, event) {
    if (sourcesOpened.is(event)) own.opened.push(...event.data);
    if (gapReported.is(event) && own.gaps.length < MAX_GAPS) own.gaps.push(event.data);
    if (answerRejected.is(event)) own.rejections++;
    return own;
  },

  discover: ({ run }) => ({ tools: run.terms?.mayReportGaps ? [missingTool, followUpTool] : [] }),

  beforeTool: ({ run }, { tool: { name } }) =>
    mayUse(run.terms, name) ? {} : { verdict: deny(`Denied: ${name} is not among the tools of your role.`) },

  afterTool({ own, run }, call) {
    if (!run.terms) return { events: [] };
    const newUrls = urlsOpenedBy(call).filter((url) => !own.opened.includes(url));
    return { events: newUrls.length ? [sourcesOpened(newUrls)] : [] };
  },

  async deliverAnswer({ own, run: { terms, answer = '' }, host }) {
    if (!terms?.isJudged) return {};
    const rejection = await servicesOf(host).askParent({
      kind: 'answer',
      answer,
      opened: [...own.opened],
      hasGaps: own.gaps.length > 0,
    });
    if (typeof rejection !== 'string') return {};
    return own.rejections < MAX_REJECTIONS
      ? { events: [answerRejected(rejection)], verdict: deny(rejection) }
      : { verdict: stop('misfit', `Its answer was sent back ${MAX_REJECTIONS} times. ${rejection}`) };
  },

  report: ({ opened, gaps }) =>
    opened.length || gaps.length
      ? { label: 'Sources', text: `${opened.length} opened`, value: { opened: [...opened], gaps: [...gaps] } }
      : undefined,
});

/**
 * The URLs that a call opened. They come from its arguments and the tool's own report, and never from its output, which
 * a page or a command could forge.
 */
function urlsOpenedBy({ tool, input, sources, result: { status } }: FinishedCall): string[] {
  if (status !== 'ok') return [];
  const reported = extractUrls(sources.join(' '));
  if (tool.name === 'browser') return reported;
  const command = String(input.command);
  if (tool.name === 'bash')
    return /^(?:curl|wget) [^;|&#\n$`]+$/.test(command) && isVerifiedDownload(command) ? extractUrls(command) : [];
  return [...extractUrls([input.url ?? input.urls ?? []].flat().join(' ')), ...reported];
}
