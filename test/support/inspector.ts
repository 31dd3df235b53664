// The inspector's server and its page in Chromium.
import { chromium } from 'playwright-core';
import { afterAll, expect, onTestFinished } from 'vitest';
import { findProgram } from '../../src/util/paths.ts';
import { until } from './project.ts';

/** Returns the address that `longrein ui` prints. */
export async function serving(work) {
  const { seen } = work.spawnCli(['ui']);
  await until(() => seen.stdout.includes('\n'));
  return seen.stdout.trim();
}

/** Call it at the top of a file. Each page that it opens fails its test if it throws, or asks for anything but its own server. */
export async function launchBrowser() {
  const browser = await chromium.launch({ executablePath: findProgram('chromium', process.env) });
  afterAll(() => browser.close());

  /** Without `context`, the page is in a browser profile of its own. */
  return async function opened(url, context = undefined) {
    const page = await (context ?? (await browser.newContext({ viewport: { width: 1280, height: 800 } }))).newPage();
    const faults = [];
    page.setDefaultTimeout(60_000);
    page.on('pageerror', (error) => faults.push(error.message));
    page.on(
      'request',
      (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()),
    );
    onTestFinished(async () => {
      expect([faults, await page.title(), await page.locator('img[src=x]').count()]).toEqual([
        [],
        expect.not.stringMatching(/^owned/),
        0,
      ]);
      await (context ? page : page.context()).close();
    });
    await page.goto(url);
    return {
      page,
      shows: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
      press: (name) => page.getByRole('button', { name, exact: true }).click(),
      tab: (name) => page.getByRole('tab', { name }).click(),
      visit: (place) => page.evaluate((hash) => location.assign(hash), `#/${place}`),
      hasStatus: (status) => page.locator('.title .badge', { hasText: status }).waitFor(),
      /** The page goes on showing what it shows now, as a tab does between two polls, until the result is called. */
      async freeze() {
        const { promise: thawed, resolve: thaw } = withResolvers();
        const { promise: held, resolve: hold } = withResolvers();
        await page.route(/\?from=\d+$/, async (route) => {
          hold();
          await thawed;
          await route.continue().catch(() => {});
        });
        await held;
        return thaw;
      },
    };
  };
}

function withResolvers() {
  let resolve = (): void => {};
  const promise = new Promise<void>((given) => {
    resolve = given;
  });
  return { promise, resolve };
}

export const lastRunId = async (work) => JSON.parse((await work.cli('show', 'last', '--json')).stdout).id;

/** A command that ends once the test has written the file `name`. */
export const waitFor = (name) => `until [ -f ${name} ]; do sleep 0.02; done`;
