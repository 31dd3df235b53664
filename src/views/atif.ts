// A run in the Agent Trajectory Interchange Format, version 1.8.
import type { Spend } from '../core/children.ts';
import type { RunEvent } from '../core/events.ts';
import type { RunState } from '../core/state.ts';
import type { JsonObject } from '../util/json.ts';
import { buildStepDetail, type StepDetail, type StepNote } from './outline.ts';
import { groupBySteps } from './step.ts';

export interface TrajectorySource {
  state: Readonly<RunState>;
  total: Spend;
  events: AsyncIterable<RunEvent>;
  version: string;
  /** The trajectory of a child run, or undefined if it never started. */
  child(id: string): Promise<JsonObject | undefined>;
}

const isoTime = (at: number): string => new Date(at).toISOString();

export async function buildTrajectory({ state, total, events, version, child }: TrajectorySource): Promise<JsonObject> {
  const children = new Map<string, JsonObject>();
  const steps: JsonObject[] = state.system ? [{ source: 'system', message: state.system }] : [];
  let calls = 0;
  for await (const step of groupBySteps(events)) {
    const detail = buildStepDetail(step, calls + 1, []);
    calls += detail.calls.length;
    if (detail.model) steps.push(agentStep(detail));
    for (const note of detail.notes) {
      const childId = note.kind === 'line' ? note.child : undefined;
      const trajectory = childId && !children.has(childId) ? await child(childId) : undefined;
      if (childId && trajectory) {
        children.set(childId, trajectory);
        const results = [{ subagent_trajectory_ref: [{ trajectory_id: childId }] }];
        steps.push({ source: 'system', message: note.text, observation: { results } });
      } else {
        steps.push(...noteSteps(note));
      }
    }
  }
  const { id, model, tools, ending } = state;
  return {
    schema_version: 'ATIF-v1.8',
    session_id: id,
    trajectory_id: id,
    agent: {
      name: 'longrein',
      version,
      model_name: model,
      tool_definitions: tools.map((tool) => ({ type: 'function', function: { ...tool } })),
    },
    steps: steps.map((step, index) => ({ step_id: index + 1, ...step })),
    final_metrics: {
      total_prompt_tokens: total.usage.input,
      total_completion_tokens: total.usage.output,
      total_cached_tokens: total.usage.cacheRead,
      total_cost_usd: total.cost,
      total_steps: steps.length,
    },
    notes: 'The totals include the requests for summaries and reviews, and all subagents. Images are left out.',
    subagent_trajectories: children.size ? [...children.values()] : undefined,
    extra: ending && { ...ending },
  };
}

/** Tool calls are identified by their refs, since a provider's ids need not be unique. */
function agentStep({ at, model, text, reasoning, calls, usage, cost }: StepDetail): JsonObject {
  const results = calls.flatMap(({ ref, text, status }) =>
    status ? { source_call_id: ref, content: text, extra: { status } } : [],
  );
  return {
    source: 'agent',
    timestamp: isoTime(at),
    model_name: model,
    message: text,
    reasoning_content: reasoning || undefined,
    tool_calls: calls.length
      ? calls.map(({ ref, name, input }) => ({ tool_call_id: ref, function_name: name, arguments: input }))
      : undefined,
    observation: results.length ? { results } : undefined,
    metrics: {
      prompt_tokens: usage?.input,
      cached_tokens: usage?.cacheRead,
      completion_tokens: usage?.output,
      cost_usd: cost,
    },
  };
}

function noteSteps(note: StepNote): JsonObject[] {
  if (note.kind === 'line' || note.kind === 'command') return [];
  const step = { source: 'system', timestamp: isoTime(note.at), message: note.text };
  if (note.kind === 'message')
    return [note.from === 'user' ? { ...step, source: 'user' } : { ...step, extra: { from: note.from } }];
  // The latest steps stay in the context, so even a summary does not replace it all.
  const extra = { context_management: { type: note.summary ? 'compaction' : 'pruning', boundary: 'truncate' } };
  return [{ ...step, extra, observation: note.summary ? { results: [{ content: note.summary }] } : undefined }];
}
