// All that this package takes from Longrein's.
export type { ClusterCommands } from '../../../src/cli/cluster.ts';
export * from '../../../src/cli/cluster-kit.ts';
export type { BudgetScope } from '../../../src/core/budget.ts';
export type { Isolation } from '../../../src/core/children.ts';
export type { NewEvent, RunEvent, RunOutcome } from '../../../src/core/events.ts';
export type { Feature } from '../../../src/core/feature.ts';
export type {
  Database,
  Journal,
  RunHeader,
  RunReader,
  RunWriter,
  StoredInboxMessage,
} from '../../../src/core/journal.ts';
export type { Model } from '../../../src/core/model.ts';
export type { RunState } from '../../../src/core/state.ts';
export type { Env } from '../../../src/models/providers.ts';
export type { AppContext } from '../../../src/runs/runs.ts';
export type { RunHandle } from '../../../src/runtime/children.ts';
export type { Program } from '../../../src/runtime/launch.ts';
export type { Remote } from '../../../src/runtime/remote.ts';
export type { Budget } from '../../../src/runtime/tree-budget.ts';
export type { ParentLink, PreparedRun, SessionOptions } from '../../../src/runtime/wiring.ts';
export type { InheritedSandbox } from '../../../src/runtime/workspace/open.ts';
export type { RunSettings } from '../../../src/settings/settings.ts';
export type { ReportIssue } from '../../../src/util/fields.ts';
export type { Json, JsonObject } from '../../../src/util/json.ts';
export type { SnapshotRecord } from '../../../src/workspace/snapshots/transfer.ts';
