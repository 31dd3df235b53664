// What the package `longrein-cluster` is handed of the running Longrein. It is no public interface: the two must be of one version.
// Pure helpers are not here, since the package bundles those. These are the parts that need SQLite, the built-ins or Longrein's files.
import { createAppContext } from './app.ts';
import type { Feature } from './core/feature.ts';
import type { RunReader } from './core/journal.ts';
import type { RunState } from './core/state.ts';
import { readText, writeFileAtomic } from './formats/user-files.ts';
import { readYamlFile } from './formats/yaml-file.ts';
import { openSharedDatabase } from './journal/caches.ts';
import { openLocalRunFiles } from './journal/local-run-files.ts';
import { tryLock } from './journal/lock.ts';
import { createReducers, loadState } from './loop/recorder.ts';
import { createFetch } from './models/http.ts';
import { findRun, readRun } from './runs/runs.ts';
import { tailRun } from './runs/tail.ts';
import { type AssignedRun, driveAssignedRun } from './runtime/assigned-run.ts';
import type { AppContext } from './runtime/contracts.ts';
import { createModelOpener } from './runtime/models.ts';
import { createOrResumeChild, createRun, openRecorder } from './runtime/opening.ts';
import { findSandboxProblem } from './runtime/workspace/sandbox.ts';
import { withTelemetry } from './telemetry/index.ts';
import { version } from './util/version.ts';
import { openSnapshots } from './workspace/snapshots/snapshots.ts';

export const engine = {
  version,
  createAppContext,

  // Reading runs.
  findRun,
  readRun,
  tailRun,
  loadState: (reader: RunReader, features: readonly Feature[]): Promise<RunState> =>
    loadState(reader, createReducers(features)),

  // Putting a run on record, for a worker to drive.
  createRun,
  createOrResumeChild,
  openRecorder,

  // Driving it there. `warn` gets the failures of its notifications and traces.
  drive: (app: AppContext, run: AssignedRun, warn: (text: string) => void): ReturnType<typeof withTelemetry> =>
    withTelemetry(({ listener }) => driveAssignedRun(app, run, listener), { app, settings: [] }, warn),
  createModelOpener,

  // This machine.
  openLocalRunFiles,
  openSnapshots,
  openDatabase: openSharedDatabase,
  tryLock,
  findSandboxProblem,
  createFetch,

  // Files. Bundling these would bring the YAML and JSON parsers along.
  readYamlFile,
  readText,
  writeFileAtomic,
};

export type Engine = typeof engine;

/** The CLI's terminal. */
export interface Terminal {
  say(text: string): void;
  /** Exit once the output is written, even if something would keep the process alive. */
  leaveSoon(): void;
  /** Stop following a run that goes on elsewhere, and exit as interrupted. */
  leaveNow(): void;
}

/** The commands that the CLI leaves to the package. `file` has the cluster's settings. */
export interface ClusterPlugin {
  version: string;
  /** Returns `app` with the cluster's runs in its journal, and with the cluster's runner. */
  connect(file: string | undefined, app: AppContext): Promise<AppContext>;
  worker(file: string | undefined, flags: { slots: string; drainTime: string }): Promise<void>;
  dev(file: string, flags: { workers: string; slots: string }): Promise<void>;
  pull(file: string | undefined, run: string): Promise<void>;
  remove(file: string | undefined, runs: string[]): Promise<void>;
}

/** What the package is given: the engine, with the terminal of the command that has loaded it. */
export type ClusterHost = Engine & Terminal;

/** The package's default export. */
export type CreateClusterPlugin = (host: ClusterHost) => ClusterPlugin;
