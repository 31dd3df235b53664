// The page that the model is looking at, and what has happened there since it last looked.
import { setTimeout as sleep } from 'node:timers/promises';
import type { BrowserContext, Page, Request } from 'playwright-core';
import { oneLine } from '../../util/text.ts';

const MOST_NEWS = 20;
const ACTION_MS = 8000;
const NAVIGATION_MS = 30_000;
const QUIET_MS = 150;
const LONGEST_SETTLING_MS = 2000;

export interface Tab {
  /** The newest that is open, so that a link to a new window is followed. */
  page(): Promise<Page>;
  /** The accessibility tree, or unless `isAsked` a word that it is as it was. */
  tree(isAsked: boolean): Promise<string>;
  /** Playwright puts this before the page's refs, and changes it with each load. The model's refs stay the same. */
  refPrefix(): string;
  /** Wait, briefly, for the requests that an action has set off. */
  settle(): Promise<void>;
  takeNews(): string[];
}

export function watch(context: BrowserContext): Tab {
  const news = new Map<string, number>();
  const pending = new Set<Request>();
  function note(text: string): void {
    const line = news.size < MOST_NEWS || news.has(oneLine(text, 400)) ? oneLine(text, 400) : 'Others, not shown';
    news.set(line, (news.get(line) ?? 0) + 1);
  }

  context.setDefaultTimeout(ACTION_MS);
  context.setDefaultNavigationTimeout(NAVIGATION_MS);
  context.on('console', (message) => {
    const { url, lineNumber } = message.location();
    // A failed request is told of below, with its method.
    if (!/^(?:error|warning|assert|log)$/.test(message.type()) || message.text().startsWith('Failed to load resource'))
      return;
    note(`Console ${message.type()}: ${oneLine(message.text(), 300)}${url ? ` (${url}:${lineNumber + 1})` : ''}`);
  });
  context.on('weberror', (report) => {
    const { stack, message } = report.error();
    note(`Uncaught ${stack?.split('\n').slice(0, 3).join(' ') || message}`);
  });
  context.on('request', (request) => pending.add(request));
  context.on('requestfinished', (request) => pending.delete(request));
  context.on('requestfailed', (request) => {
    pending.delete(request);
    const cause = request.failure()?.errorText;
    if (cause !== 'net::ERR_ABORTED') note(`Failed request: ${request.method()} ${request.url()}: ${cause}`);
  });
  context.on('response', (response) => {
    if (response.status() >= 400 && !response.url().endsWith('/favicon.ico'))
      note(`Failed request: ${response.request().method()} ${response.url()}: ${response.status()}`);
  });
  context.on('dialog', (dialog) => {
    note(`Accepted a dialog (${dialog.type()}): ${dialog.message()}`);
    dialog.accept().catch(() => {}); // Its page has gone.
  });

  context.on('page', () => {
    if (context.pages().length > 1) note('A new window has opened, and is shown. back closes it.');
  });

  const page = async (): Promise<Page> => context.pages().at(-1) ?? context.newPage();
  let [prefix, lastTree] = ['', ''];
  return {
    page,
    refPrefix: () => prefix,

    async tree(isAsked) {
      const raw = await (await page()).ariaSnapshot({ mode: 'ai' });
      prefix = /\[ref=(f\d+)?e/.exec(raw)?.[1] ?? '';
      const [before, now] = [lastTree, raw.replaceAll(`[ref=${prefix}e`, '[ref=e').replaceAll(' [active]', '')];
      lastTree = now;
      return isAsked || now !== before ? now : '[The page is as it was.]';
    },

    async settle() {
      const deadline = performance.now() + LONGEST_SETTLING_MS;
      for (let wasQuiet = false; !(wasQuiet && !pending.size) && performance.now() < deadline; ) {
        wasQuiet = !pending.size;
        await sleep(QUIET_MS);
      }
      pending.clear(); // A stream that stays open is waited for once.
    },

    takeNews() {
      const lines = [...news].map(([line, times]) => (times > 1 ? `${line} (${times} times)` : line));
      news.clear();
      return lines;
    },
  };
}
