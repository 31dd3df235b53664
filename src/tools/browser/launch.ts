// Launches Chromium as one of the run's commands, so that it runs in the sandbox, reaches the servers there, and obeys
// the host rules.
import type { BrowserContext, ConnectOverCDPTransport } from 'playwright-core';
import type { Channel, Workspace } from '../../core/workspace.ts';
import { messageOf } from '../../util/errors.ts';
import { shellQuote } from '../../util/shell.ts';
import { lastLine, oneLine } from '../../util/text.ts';
import { readMessages } from '../../workspace/process/framing.ts';

const BROWSER_PROGRAMS = [
  'chromium',
  'chromium-browser',
  'google-chrome',
  'google-chrome-stable',
  'microsoft-edge',
  '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
  '/Applications/Chromium.app/Contents/MacOS/Chromium',
];
const FLAGS = [
  '--headless',
  '--remote-debugging-pipe',
  '--no-startup-window',
  '--no-first-run',
  '--disable-gpu',
  '--disable-quic',
  '--disable-sync',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-dev-shm-usage',
  '--disable-crash-reporter',
  '--mute-audio',
  '--password-store=basic',
  '--use-mock-keychain',
  '--disable-features=AutofillServerCommunication,PasswordLeakDetection,OptimizationHints',
  // Chromium's own background requests go to a proxy that does not exist. The model's pages get the real proxy when
  // their browser context is created, below.
  '--proxy-server=nowhere.invalid',
  '--host-resolver-rules=MAP nowhere.invalid ~NOTFOUND',
];
const NO_BROWSER = 'No Chromium was found. The user can install one, or name it with --browser.';

/** The shell script that starts the first browser found. Before that, it sends the address of the commands' proxy. */
function launchScript(programs: string[], { sandbox, tmp }: Workspace): string {
  // Chromium's own sandbox cannot start inside ours, or as root.
  const flags = sandbox || process.getuid?.() === 0 ? [...FLAGS, '--no-sandbox'] : FLAGS;
  return `for program in ${programs.map(shellQuote).join(' ')} ''; do command -v "$program" >/dev/null && break; done
[ -n "$program" ] || { echo ${shellQuote(NO_BROWSER)}; exit 1; }
profile=$(mktemp -d ${shellQuote(tmp)}/browser.XXXXXX); trap 'rm -rf "$profile"' EXIT
printf '%s\\0' "\${https_proxy:-$HTTPS_PROXY}" >&4
XDG_CONFIG_HOME=$profile XDG_CACHE_HOME=$profile "$program" ${flags.map(shellQuote).join(' ')} --user-data-dir="$profile"`;
}

export interface LaunchedBrowser {
  context: BrowserContext;
  isOpen(): boolean;
  close(): Promise<void>;
}

export async function launchBrowser(workspace: Workspace, ref: string, program?: string): Promise<LaunchedBrowser> {
  const starting = workspace.spawnSandboxed(launchScript(program ? [program] : BROWSER_PROGRAMS, workspace), ref);
  const [channel, { chromium }] = await Promise.all([starting, import('playwright-core')]);
  try {
    const browser = await chromium.connectOverCDP(createTransport(channel));
    const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, acceptDownloads: false });
    return { context, isOpen: () => browser.isConnected(), close: channel.stop };
  } catch (error) {
    const lastError = lastLine(channel.stderrTail(), 300);
    await channel.stop();
    throw new Error(`The browser did not start (${oneLine(messageOf(error), 100)}). ${lastError}`);
  }
}

/** A transport for the DevTools protocol over the channel's pipes. Each message is JSON, ended by a NUL. */
function createTransport(channel: Channel): ConnectOverCDPTransport {
  let proxy: string | undefined;
  let isListening = false;
  const transport: ConnectOverCDPTransport = {
    send(message: { method?: string; params?: object }) {
      // Start reading at the first send, because only then has Playwright set its handlers.
      if (!isListening) {
        isListening = true;
        listen()
          .catch(() => {})
          .then(() => transport.onclose?.());
      }
      const network = { proxyServer: proxy?.replace(/\/$/, '') || 'direct://', proxyBypassList: '0.0.0.0' };
      const isContext = message.method === 'Target.createBrowserContext';
      channel.send(
        `${JSON.stringify(isContext ? { ...message, params: { ...message.params, ...network } } : message)}\0`,
      );
    },
    close() {
      channel.stop();
    },
  };

  async function listen(): Promise<void> {
    for await (const message of readMessages(channel, '\0')) {
      if (proxy === undefined) proxy = message;
      else transport.onmessage?.(JSON.parse(message));
      // Playwright expects the callbacks of one message to have run before the next message arrives.
      await new Promise(setImmediate);
    }
  }
  return transport;
}
