// The `browser` tool: lets the model try a web app in Chromium.

import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import type { Locator } from 'playwright-core';
import * as z from 'zod';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { MAX_EXCERPT_BYTES } from '../../core/journal.ts';
import { servicesOf } from '../../core/services.ts';
import { defineTool, type ToolContext, type ToolResult } from '../../core/tool.ts';
import type { Workspace } from '../../core/workspace.ts';
import { messageOf } from '../../util/errors.ts';
import { outputByteLimit } from '../../util/output.ts';
import { statOf } from '../../util/paths.ts';
import { clip, formatList } from '../../util/text.ts';
import { resolveHostPath } from '../../workspace/files/workspace-paths.ts';
import { type LaunchedBrowser, launchBrowser } from './launch.ts';
import { type BrowserTab, watchTab } from './tab.ts';

const MAX_WAIT_SECONDS = 60;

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
  seconds: z.number().positive().max(MAX_WAIT_SECONDS).optional(),
  line: z.int().positive().optional(),
});
type BrowserInput = z.infer<typeof input>;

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
  let activeBrowser: (LaunchedBrowser & BrowserTab) | undefined;

  async function close(): Promise<void> {
    const closing = activeBrowser;
    activeBrowser = undefined;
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
      if (!activeBrowser?.isOpen()) {
        if (call.action !== 'open') throw new Error('No page is open. Begin with {"action": "open", "url": "…"}.');
        const started = await launchBrowser(host.workspace, `${ref}-browser`, settings.browser as string | undefined);
        activeBrowser = { ...started, ...watchTab(started.context) };
      }
      // A page with an endless script never responds again, so a cancel or a timeout closes the browser.
      signal.addEventListener('abort', close);
      return actAndReport(call, activeBrowser, context);
    },
  });

  return {
    prompt: 'Try what you build for the web in Chromium: tool_search "browser".',
    tools: [tool],
  };
}

/** Performs the action, and reports its result with the page's address, new console messages and accessibility tree. */
async function actAndReport(call: BrowserInput, tab: BrowserTab, { run, host }: ToolContext): Promise<ToolResult> {
  const outcome = await performAction(call, tab, host.workspace).catch(
    (error): ToolResult => ({ status: 'error', text: describeError(error) }),
  );
  if (call.action !== 'read' && call.action !== 'screenshot') await tab.settle();
  const page = await tab.page();
  const isAsked = call.action === 'read' || call.action === 'open';
  const hasOwnResult = outcome !== undefined && !outcome.status;
  const tree = hasOwnResult ? '' : await tab.tree(isAsked).catch(describeError);
  const heading = `Page: ${page.url()} ${JSON.stringify(await page.title().catch(() => ''))}`;
  const shown = excerptTree(
    servicesOf(host).storage.mask(tree),
    call.line ?? 1,
    outputByteLimit(run, MAX_EXCERPT_BYTES),
  );
  // A script can set the page's address to anything, so after `evaluate` the address is not reported as a source.
  const sources = call.action === 'evaluate' ? [] : [page.url()];
  return {
    ...outcome,
    sources,
    text: [outcome?.text, heading, ...tab.takeMessages(), shown].filter(Boolean).join('\n'),
  };
}

/** Performs one action. Returns nothing if the action's only result is the new state of the page. */
async function performAction(
  { action, url, ref, text, submit, seconds }: BrowserInput,
  tab: BrowserTab,
  workspace: Workspace,
): Promise<ToolResult | undefined> {
  const page = await tab.page();
  function required(name: string, value: string | undefined): string {
    if (value === undefined) throw new Error(`${action} needs ${name}.`);
    return value;
  }
  async function findElement(): Promise<Locator> {
    const [name] = /\b(?:f\d+)?e\d+\b/.exec(required('ref', ref)) ?? [];
    const locator = page.locator(`aria-ref=${name?.startsWith('e') ? tab.refPrefix() : ''}${name}`);
    if (name && (await locator.count().catch(() => 0))) return locator;
    throw new Error(`There is no element ${clip(ref ?? '', 40)} now. Take a ref from the newest tree.`);
  }

  switch (action) {
    case 'open':
      await page.goto(resolveUrl(required('url', url), workspace));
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
      await (await findElement())[action]();
      break;
    case 'type':
      await (await findElement()).fill(required('text', text));
      if (submit) await page.keyboard.press('Enter');
      break;
    case 'select': {
      const options = await (await findElement()).locator('option').allInnerTexts();
      await (await findElement()).selectOption(required('text', text), { timeout: 2000 }).catch((error) => {
        throw new Error(`${describeError(error)}. The options are: ${formatList(options, 30)}`);
      });
      break;
    }
    case 'press':
      await (ref ? await findElement() : page.keyboard).press(required('text', text));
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
        images: [{ data: await (ref ? await findElement() : page).screenshot(), mediaType: 'image/png' }],
      };
    case 'evaluate':
      return {
        text: clip(JSON.stringify(await page.evaluate(required('text', text))) ?? 'undefined', MAX_EXCERPT_BYTES),
      };
  }
  return undefined;
}

function resolveUrl(address: string, workspace: Workspace): string {
  if (/^[a-z]+:(?!\d)/i.test(address)) return address;
  const isFile = /^[./]/.test(address) || statOf(resolveHostPath(workspace, address));
  return isFile ? pathToFileURL(resolve(workspace.root, address)).href : `http://${address}`;
}

/** Playwright's error in one line: its message, and the last cause in its long log of retries. */
function describeError(error: unknown): string {
  const [first = '', ...log] = stripVTControlCharacters(messageOf(error)).split('\n');
  const finding = log.findLast((line) =>
    /intercepts|not (?:visible|enabled|editable|stable)|did not find|outside/.test(line),
  );
  return [first.replace(/^\w+\.\w+: /, ''), finding?.replace(/^[\s-]+/, '')].filter(Boolean).join(' ');
}

/** The lines of the tree from line `from` that fit in about `room` characters, with a note on how to read on. */
function excerptTree(tree: string, from: number, room: number): string {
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
