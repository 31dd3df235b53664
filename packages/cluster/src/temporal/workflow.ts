// The one workflow: a turn of one run. Temporal finds it a worker, and another if that one's heartbeats stop.
//
// Each child has a workflow of its own, and a retry adds nothing to a workflow's history, so a history holds only these
// arguments.
import { proxyActivities } from '@temporalio/workflow';

export interface ScheduledTurn {
  run: string;
  turn: number;
}

export interface WorkerActivities {
  drive(turn: ScheduledTurn): Promise<void>;
}

export async function longreinRun(turn: ScheduledTurn, taskQueue: string, heartbeatTimeout: number): Promise<void> {
  const retry = { initialInterval: '500 ms', maximumInterval: '30 s' } as const;
  const { drive } = proxyActivities<WorkerActivities>({
    taskQueue,
    heartbeatTimeout,
    startToCloseTimeout: '365 days',
    retry,
  });
  await drive(turn);
}
