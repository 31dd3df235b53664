// Tracks the page that the model is looking at, and collects its console messages, errors and failed requests.
import { setTimeout as sleep } from 'node:timers/promises';
import type { BrowserContext, Page, Request } from 'playwright-core';
import { oneLine } from '../../util/text.ts';

const MAX_MESSAGES = 20;
const ACTION_TIMEOUT_MS = 8000;
const NAVIGATION_TIMEOUT_MS = 30_000;
const QUIET_MS = 150;
const MAX_SETTLE_MS = 2000;

export interface BrowserTab {
  /** The newest open page, so that a link that opens a new window is followed. */
  page(): Promise<Page>;
  /** The accessibility tree. If it has not changed and `isAsked` is false, a short note says so instead. */
  tree(isAsked: boolean): Promise<string>;
  /** The prefix of Playwright's element refs, which changes with each load. The model sees the refs without it. */
  refPrefix(): string;
  /** Waits briefly for the requests that an action has started. */
  settle(): Promise<void>;
  /** Returns the messages collected since the last call, and clears them. */
  takeMessages(): string[];
}

export function watchTab(context: BrowserContext): BrowserTab {
  /** Each message, with how often it has occurred. */
  const messages = new Map<string, number>();
  const pending = new Set<Request>();
  function addMessage(text: string): void {
    let line = oneLine(text, 400);
    if (messages.size >= MAX_MESSAGES && !messages.has(line)) line = 'Others, not shown';
    messages.set(line, (messages.get(line) ?? 0) + 1);
  }

  context.setDefaultTimeout(ACTION_TIMEOUT_MS);
  context.setDefaultNavigationTimeout(NAVIGATION_TIMEOUT_MS);
  context.on('console', (message) => {
    const { url, lineNumber } = message.location();
    // A failed request is skipped here, because the handlers below report it with its method.
    if (!/^(?:error|warning|assert|log)$/.test(message.type()) || message.text().startsWith('Failed to load resource'))
      return;
    addMessage(`Console ${message.type()}: ${oneLine(message.text(), 300)}${url ? ` (${url}:${lineNumber + 1})` : ''}`);
  });
  context.on('weberror', (report) => {
    const { stack, message } = report.error();
    addMessage(`Uncaught ${stack?.split('\n').slice(0, 3).join(' ') || message}`);
  });
  context.on('request', (request) => pending.add(request));
  context.on('requestfinished', (request) => pending.delete(request));
  context.on('requestfailed', (request) => {
    pending.delete(request);
    const cause = request.failure()?.errorText;
    if (cause !== 'net::ERR_ABORTED') addMessage(`Failed request: ${request.method()} ${request.url()}: ${cause}`);
  });
  context.on('response', (response) => {
    if (response.status() >= 400 && !response.url().endsWith('/favicon.ico'))
      addMessage(`Failed request: ${response.request().method()} ${response.url()}: ${response.status()}`);
  });
  context.on('dialog', (dialog) => {
    addMessage(`Accepted a dialog (${dialog.type()}): ${dialog.message()}`);
    dialog.accept().catch(() => {}); // The dialog's page may have closed.
  });

  context.on('page', () => {
    if (context.pages().length > 1) addMessage('A new window has opened, and is shown. back closes it.');
  });

  const page = async (): Promise<Page> => context.pages().at(-1) ?? context.newPage();
  let prefix = '';
  let lastTree = '';
  return {
    page,
    refPrefix: () => prefix,

    async tree(isAsked) {
      const raw = await (await page()).ariaSnapshot({ mode: 'ai' });
      prefix = /\[ref=(f\d+)?e/.exec(raw)?.[1] ?? '';
      const before = lastTree;
      const now = raw.replaceAll(`[ref=${prefix}e`, '[ref=e').replaceAll(' [active]', '');
      lastTree = now;
      return isAsked || now !== before ? now : '[The page is as it was.]';
    },

    async settle() {
      const deadline = performance.now() + MAX_SETTLE_MS;
      while (performance.now() < deadline) {
        const wasQuiet = !pending.size;
        await sleep(QUIET_MS);
        if (wasQuiet && !pending.size) break;
      }
      pending.clear(); // A stream that stays open must not delay every later action too.
    },

    takeMessages() {
      const lines = [...messages].map(([line, times]) => (times > 1 ? `${line} (${times} times)` : line));
      messages.clear();
      return lines;
    },
  };
}
