// A session: the sandbox and the live features of a run, kept from one turn to the next for as long as they are in use.

import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { OpenFeature } from '../core/builtin-feature.ts';
import type { NewEvent } from '../core/events.ts';
import type { RunHeader } from '../core/journal.ts';
import { listNames } from '../formats/user-files.ts';
import { withAbortGrace } from '../loop/abort.ts';
import { type RunSettings, settingsOf } from '../settings/settings.ts';
import { removeFolder } from '../workspace/files/folders.ts';
import type { AppContext, ParentLink, PreparedRun, RunHandle, Session, SessionOptions } from './contracts.ts';
import { startTurn } from './turn.ts';
import type { NetworkOptions } from './workspace/network.ts';
import { type OpenSandbox, openSandbox } from './workspace/open-sandbox.ts';
import { localProcessOwner } from './workspace/process-owner.ts';
import { patternsOf } from './workspace/sandbox.ts';

/** The sandbox and the live features do not depend on these. A change of any other setting reopens the session. */
const SETTINGS_OF_A_TURN = [
  'model',
  'baseUrl',
  'contextWindow',
  'maxOutputTokens',
  'effort',
  'prices',
  'verify',
  'reviews',
];

/** Between two turns no command ends, so hours could pass before a git hook that a job has written is removed. */
const IDLE_SWEEP_MS = 2000;

/** What a session holds between two turns. */
interface Resources {
  app: AppContext;
  header: RunHeader;
  /** All that the sandbox and the features were opened with. */
  key: string;
  sandbox: OpenSandbox;
  features: OpenFeature[];
}

/** Drive a run until it stops, and leave nothing running. */
export const runOneTurn: Session['turn'] = (run, options, parentLink) =>
  createSession({ isKeptOpen: false }).turn(run, options, parentLink);

export function createSession({
  isKeptOpen = true,
  onServer,
}: { isKeptOpen?: boolean } & Pick<NetworkOptions, 'onServer'> = {}): Session {
  const id = randomUUID();
  let idle: Resources | undefined;
  let sweepTimer: NodeJS.Timeout | undefined;

  function takeIdle(): Resources | undefined {
    clearInterval(sweepTimer);
    const resources = idle;
    idle = undefined;
    return resources;
  }

  async function turn(run: PreparedRun, options: SessionOptions, parentLink?: ParentLink): Promise<RunHandle> {
    const { header, writer } = run;
    const { app, extensions } = options;
    const settings = settingsOfTurn(run);
    const key = isKeptOpen ? keyOf(settings, options) : '';
    const earlier = takeIdle();
    // Whoever held the lease in between has ended the session's processes.
    const isSame = writer.hasKeptScratch && earlier?.key === key && earlier.app === app;
    const kept = isSame && !earlier.sandbox.isOutdated() ? earlier : undefined;
    writer.keepScratch?.(undefined); // Only a turn that keeps something marks the scratch folder again.
    if (earlier && !kept) {
      await release(earlier, earlier.sandbox.close);
      for (const name of listNames(writer.scratch)) removeFolder(join(writer.scratch, name));
    }

    const owner = parentLink?.owner ?? localProcessOwner(header.id, writer);
    const inherited = parentLink?.sandbox ?? { shown: extensions.folders };
    const sandbox =
      kept?.sandbox ??
      (await openSandbox(app, header, writer, settings, inherited, owner, {
        onServer,
        mayOpenHosts: isKeptOpen && Boolean(options.confirm),
      }));
    const features = run.features.map(
      (feature) => kept?.features.find(({ name, scope }) => scope === 'session' && name === feature.name) ?? feature,
    );
    const resources: Resources = { app, header, key, sandbox, features };
    const opening = kept?.sandbox.hasProcesses() ? run.opening.map(withProcessesKept) : run.opening;
    return startTurn({ ...run, features, opening }, options, {
      parentLink,
      owner,
      sandbox,
      isWorthKeeping: () =>
        isKeptOpen && (sandbox.hasProcesses() || features.some((feature) => feature.isInUse?.() === true)),
      async end(isKept) {
        if (!isKept) return release(resources, sandbox.close);
        writer.keepScratch?.(id);
        idle = resources;
        sweepTimer = setInterval(sandbox.sweepGitSettings, IDLE_SWEEP_MS).unref();
      },
    });
  }

  async function close(): Promise<void> {
    const resources = takeIdle();
    if (!resources) return;
    const { app, header, sandbox } = resources;
    // Without the lease, the run's processes may be those of another process that is driving it now.
    const writer = await app.journal.lease(header, id).catch(() => undefined);
    writer?.keepScratch?.(undefined);
    await release(resources, writer ? sandbox.close : sandbox.detach).finally(() => writer?.close());
  }

  return { id, turn, close };
}

/** A feature that fails or hangs in `dispose` does not keep the sandbox open. */
async function release({ features }: Resources, closeSandbox: () => Promise<void>): Promise<void> {
  const disposals = features.filter(({ dispose }) => dispose).map((feature) => feature.dispose?.());
  await withAbortGrace(Promise.allSettled(disposals), AbortSignal.abort()).catch(() => {});
  await closeSandbox();
}

/** The settings that hold once the opening is recorded. */
function settingsOfTurn({ opening, state }: PreparedRun): RunSettings {
  const first = opening.find((event) => event.type === 'run.started' || event.type === 'run.resumed');
  return settingsOf(first ?? state);
}

function keyOf(settings: RunSettings, { extensions }: SessionOptions): string {
  // `ask` has the same sandbox as `auto`, and of the rules that allow something only those on hosts reach it.
  const permission = settings.permission === 'ask' ? 'auto' : settings.permission;
  const given = Object.entries({ ...settings, permission, allow: patternsOf(settings.allow, 'host') }).filter(
    ([name, value]) => value !== undefined && !SETTINGS_OF_A_TURN.includes(name),
  );
  given.sort(([a], [b]) => a.localeCompare(b));
  return JSON.stringify([given, extensions.folders, extensions.servers]);
}

const withProcessesKept = (event: NewEvent): NewEvent =>
  event.type === 'run.resumed' ? { ...event, hasKeptProcesses: true } : event;
