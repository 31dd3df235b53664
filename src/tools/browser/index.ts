// The `browser` tool: lets the model try a web app in Chromium.

import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import type { Locator } from 'playwright-core';
import * as z from 'zod';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { SHOWN_BYTES } from '../../core/journal.ts';
import { servicesOf } from '../../core/services.ts';
import { defineTool, type ToolContext, type ToolResult } from '../../core/tool.ts';
import type { Workspace } from '../../core/workspace.ts';
import { messageOf } from '../../util/errors.ts';
import { roomIn } from '../../util/output.ts';
import { locate, statOf } from '../../util/paths.ts';
import { clip, listed } from '../../util/text.ts';
import { type Browser, launch } from './launch.ts';
import { type Tab, watch } from './tab.ts';

const LONGEST_WAIT = 60;

const input = z.object({
  action: z.enum([
    'open',
    'back',
    'read',
    'click',
    'type',
    'press',
    'select',
    'hover',
    'wait',
    'screenshot',
    'evaluate',
    'close',
  ]),
  url: z.string().optional(),
  ref: z.string().optional(),
  text: z.string().optional(),
  submit: z.boolean().optional(),
  seconds: z.number().positive().max(LONGEST_WAIT).optional(),
  line: z.int().positive().optional(),
});
type Input = z.infer<typeof input>;

const DESCRIPTION = `Test a web app or page in Chromium, such as your dev server's. Actions: open {url or file}; back; read {line?}; click {ref}; hover {ref}; \
type {ref, text, submit?}, which replaces the field's text; select {ref, text}; press {text: a key, such as Control+a}; wait {text?, seconds?}; \
screenshot {ref?}; evaluate {text: a JavaScript expression}; close, which also clears cookies and storage. \
Each gives the new console errors and failed requests, and the page's accessibility tree with refs such as e5.`;

export const browser = defineBuiltin({
  name: 'browser',
  settings: {
    browser: z
      .string()
      .min(1)
      .optional()
      .meta({ placeholder: 'PROGRAM', description: 'the Chromium to use (default: the first on the PATH)' }),
  },
  scope: 'session',
  open: openBrowser,
});

function openBrowser(): FeatureInstance {
  let open: (Browser & Tab) | undefined;

  async function close(): Promise<void> {
    const closing = open;
    open = undefined;
    await closing?.close();
  }

  const tool = defineTool({
    name: 'browser',
    description: DESCRIPTION,
    input,
    example: { action: 'open', url: 'http://localhost:3000' },
    deferred: true,
    readOnly: false,
    timeout: ({ seconds = 0 }) => seconds + 60,

    async run(call, context) {
      const { ref, host, signal, settings } = context;
      if (call.action === 'close') {
        await close();
        return 'Closed.';
      }
      if (!open?.isOpen()) {
        if (call.action !== 'open') throw new Error('No page is open. Begin with {"action": "open", "url": "…"}.');
        const started = await launch(host.workspace, `${ref}-browser`, settings.browser as string | undefined);
        open = { ...started, ...watch(started.context) };
      }
      // A page with an endless script never responds again, so a cancel or a timeout closes the browser.
      signal.addEventListener('abort', close);
      return act(call, open, context);
    },
  });

  return {
    prompt: 'Try what you build for the web in Chromium: tool_search "browser".',
    tools: [tool],
  };
}

/** Performs the action, and reports its result with the page's address, new console messages and accessibility tree. */
async function act(call: Input, tab: Tab, { run, host }: ToolContext): Promise<ToolResult> {
  const outcome = await perform(call, tab, host.workspace).catch(
    (error): ToolResult => ({ status: 'error', text: explained(error) }),
  );
  if (call.action !== 'read' && call.action !== 'screenshot') await tab.settle();
  const page = await tab.page();
  const isAsked = call.action === 'read' || call.action === 'open';
  const hasOwnResult = outcome !== undefined && !outcome.status;
  const tree = hasOwnResult ? '' : await tab.tree(isAsked).catch(explained);
  const heading = `Page: ${page.url()} ${JSON.stringify(await page.title().catch(() => ''))}`;
  const shown = partOf(servicesOf(host).storage.mask(tree), call.line ?? 1, roomIn(run, SHOWN_BYTES));
  // A script can set the page's address to anything, so after `evaluate` the address is not reported as a source.
  const sources = call.action === 'evaluate' ? [] : [page.url()];
  return { ...outcome, sources, text: [outcome?.text, heading, ...tab.takeNews(), shown].filter(Boolean).join('\n') };
}

/** Performs one action. Returns nothing if the action's only result is the new state of the page. */
async function perform(
  { action, url, ref, text, submit, seconds }: Input,
  tab: Tab,
  workspace: Workspace,
): Promise<ToolResult | undefined> {
  const page = await tab.page();
  function given(name: string, value: string | undefined): string {
    if (value === undefined) throw new Error(`${action} needs ${name}.`);
    return value;
  }
  async function element(): Promise<Locator> {
    const [name] = /\b(?:f\d+)?e\d+\b/.exec(given('ref', ref)) ?? [];
    const locator = page.locator(`aria-ref=${name?.startsWith('e') ? tab.refPrefix() : ''}${name}`);
    if (name && (await locator.count().catch(() => 0))) return locator;
    throw new Error(`There is no element ${clip(ref ?? '', 40)} now. Take a ref from the newest tree.`);
  }

  switch (action) {
    case 'open':
      await page.goto(addressOf(given('url', url), workspace));
      break;
    case 'back': {
      // With no history to go back in, a popup is closed. Going back within one document returns no response either, so
      // the address is compared too.
      const from = page.url();
      const response = await page.goBack();
      const hasGoneBack = response !== null || page.url() !== from;
      if (!hasGoneBack && page.context().pages().length > 1) await page.close();
      break;
    }
    case 'click':
    case 'hover':
      await (await element())[action]();
      break;
    case 'type':
      await (await element()).fill(given('text', text));
      if (submit) await page.keyboard.press('Enter');
      break;
    case 'select': {
      const options = await (await element()).locator('option').allInnerTexts();
      await (await element()).selectOption(given('text', text), { timeout: 2000 }).catch((error) => {
        throw new Error(`${explained(error)}. The options are: ${listed(options, 30)}`);
      });
      break;
    }
    case 'press':
      await (ref ? await element() : page.keyboard).press(given('text', text));
      break;
    case 'wait':
      if (text)
        await page
          .getByText(text)
          .filter({ visible: true })
          .first()
          .waitFor({ timeout: (seconds ?? 10) * 1000 });
      else await page.waitForTimeout((seconds ?? 1) * 1000);
      break;
    case 'screenshot':
      return {
        text: '',
        images: [{ data: await (ref ? await element() : page).screenshot(), mediaType: 'image/png' }],
      };
    case 'evaluate':
      return { text: clip(JSON.stringify(await page.evaluate(given('text', text))) ?? 'undefined', SHOWN_BYTES) };
  }
  return undefined;
}

function addressOf(given: string, workspace: Workspace): string {
  if (/^[a-z]+:(?!\d)/i.test(given)) return given;
  const isFile = /^[./]/.test(given) || statOf(locate(workspace, given));
  return isFile ? pathToFileURL(resolve(workspace.root, given)).href : `http://${given}`;
}

/** Playwright's error in one line: its message, and the last cause in its long log of retries. */
function explained(error: unknown): string {
  const [first = '', ...log] = stripVTControlCharacters(messageOf(error)).split('\n');
  const finding = log.findLast((line) =>
    /intercepts|not (?:visible|enabled|editable|stable)|did not find|outside/.test(line),
  );
  return [first.replace(/^\w+\.\w+: /, ''), finding?.replace(/^[\s-]+/, '')].filter(Boolean).join(' ');
}

/** The lines of the tree from line `from` that fit in about `room` characters, with a note on how to read on. */
function partOf(tree: string, from: number, room: number): string {
  const lines = tree
    .replaceAll(' [cursor=pointer]', '')
    .split('\n')
    .map((line) => clip(line, 1000));
  let end = from - 1;
  let usedChars = 0;
  while (end < lines.length && usedChars < room) {
    usedChars += (lines[end]?.length ?? 0) + 1;
    end++;
  }
  const rest =
    end < lines.length ? [`[Lines ${from}-${end} of ${lines.length}. Go on with read, from line ${end + 1}.]`] : [];
  return [...lines.slice(from - 1, end), ...rest].join('\n');
}
