// Driving a run that another process has planned and put on record, as a cluster's worker does.
import type { Isolation } from '../core/children.ts';
import type { NewEvent } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import type { RunHeader, RunWriter } from '../core/journal.ts';
import type { RunState } from '../core/state.ts';
import { agentEnvSecrets } from '../drivers/acp/contract.ts';
import { addProfileModule, loadExtensions } from '../extensions/installed.ts';
import { mcpServerSecrets } from '../features/mcp/config.ts';
import { createReducers, loadState } from '../loop/recorder.ts';
import type { AppContext, ParentLink, RunHandle, RunListener, SessionOptions } from './contracts.ts';
import { openFeatures } from './features.ts';
import { isolatedExtensions } from './isolation.ts';
import { readFirstSettings } from './plan-resume.ts';
import { runOneTurn } from './session.ts';

export interface AssignedRun extends Pick<SessionOptions, 'model' | 'startChild'> {
  header: RunHeader;
  /** Its lease is held already. */
  writer: RunWriter;
  parentLink: ParentLink;
  /** Present if the run is an eval's trial, or a subagent of one. */
  isolation?: Isolation;
  /** The worker's own features. */
  features: Feature[];
  /** Pairs of a name and a value to mask, besides the run's own secrets. */
  secrets: [string, string][];
  /** The events with which this turn begins. */
  opening(state: Readonly<RunState>): NewEvent[];
}

/** The extensions are those that are installed on this machine. */
export async function driveAssignedRun(app: AppContext, run: AssignedRun, listener?: RunListener): Promise<RunHandle> {
  const { header, writer, parentLink, isolation, model, startChild } = run;
  const installed = isolation ? isolatedExtensions(app, isolation) : await loadExtensions(app);
  const tuned = await addProfileModule(app, installed, await readFirstSettings(app, header));
  const extensions = { ...tuned, features: [...tuned.features, ...run.features] };
  const features = openFeatures(app.builtins, extensions);
  const state = await loadState(writer, createReducers(features));
  app.masker.learn(header.folder, [
    ...extensions.servers.flatMap(mcpServerSecrets),
    ...agentEnvSecrets(state.settings, app.env),
    ...run.secrets,
  ]);
  await model(state.model); // A missing key is thrown now, before the turn begins.

  const sandbox = { ...parentLink.sandbox, shown: [...parentLink.sandbox.shown, ...extensions.folders] };
  return runOneTurn(
    { header, writer, features, state, opening: run.opening(state) },
    { app, extensions, model, startChild, listener },
    { ...parentLink, sandbox },
  );
}
