// Converts a run's events to spans, following OpenTelemetry's conventions for generative AI.
//
// Every id is derived from the run's id and an event's number, so a resumed run joins the same trace with nothing stored.
import { createHash } from 'node:crypto';
import { rootOf } from '../core/children.ts';
import type { RunEvent } from '../core/events.ts';
import { callsOf, type Failure, type ReplyPart } from '../core/model.ts';
import { parseCallInput } from './calls.ts';

export interface TraceSpan {
  name: string;
  isClient?: boolean;
  traceId: string;
  spanId: string;
  parentId?: string;
  from: number;
  to: number;
  attributes: Record<string, string | number | boolean | string[] | undefined>;
  error?: string;
}

const hashId = (text: string, length: number): string =>
  createHash('sha256').update(text).digest('hex').slice(0, length);

const OTEL_PROVIDER_NAMES = new Map([
  ['google', 'gcp.gemini'],
  ['moonshot', 'moonshot_ai'],
]);

const modelName = (model: string): string => model.replace(/^[^/]*\//, '');

function modelAttributes(id: string): TraceSpan['attributes'] {
  const [provider = ''] = id.split('/');
  return {
    'gen_ai.provider.name': OTEL_PROVIDER_NAMES.get(provider) ?? provider,
    'gen_ai.request.model': modelName(id),
  };
}

function finishReason(outcome: { parts: ReplyPart[] } | { failure: Failure }): string {
  if ('parts' in outcome) return callsOf(outcome.parts).length ? 'tool_call' : 'stop';
  const { failure } = outcome;
  if (failure.kind === 'refused') return 'content_filter';
  return failure.kind === 'broken-reply' && failure.flaw === 'cut-off' ? 'length' : 'error';
}

/** Tool calls are identified by their refs, as in the tool spans. `earlierCalls` counts the calls before this reply. */
function messageParts(parts: ReplyPart[], earlierCalls: number): object[] {
  return parts.map((part) =>
    part.type === 'call'
      ? {
          type: 'tool_call',
          id: `c${earlierCalls + callsOf(parts).indexOf(part) + 1}`,
          name: part.name,
          arguments: parseCallInput(part.arguments),
        }
      : { type: part.type, content: part.text },
  );
}

/**
 * Returns a function to call with each event in order, which returns the spans that the event ends. Each start or resume is
 * one `invoke_agent` span, and later ones are children of the first. The next `run.resumed` ends the spans that a crash left open.
 */
export function createSpanBuilder(run: string, agent: string, withContent: boolean): (event: RunEvent) => TraceSpan[] {
  const traceId = hashId(rootOf(run), 32);
  const firstSpanId = (id: string): string => hashId(`${id} first`, 16);
  const open = new Map<string, TraceSpan>();
  const content = (value: unknown): string | undefined => (withContent ? JSON.stringify(value) : undefined);
  /** The messages since the model's last reply. Sending the whole context each time would make the trace grow quadratically. */
  let newMessages: object[] = [];
  let lastAt = 0;
  let calls = 0;
  let hasBegun = false;

  function startSpan(
    key: string,
    { seq, at }: RunEvent,
    operation: string,
    subject: string,
    attributes: TraceSpan['attributes'],
  ): void {
    const isFirst = key === 'run' && !hasBegun;
    // A child's id extends its parent's, so removing the last part gives the parent's id, or '' for a root run.
    const parentRun = isFirst ? run.replace(/-?\w+$/, '') : run;
    let parentId = key === 'run' ? undefined : open.get('run')?.spanId;
    if (!parentId && parentRun) parentId = firstSpanId(parentRun);
    hasBegun = true;
    open.set(key, {
      name: `${operation} ${subject}`,
      isClient: operation === 'chat',
      traceId,
      spanId: isFirst ? firstSpanId(run) : hashId(`${run} ${seq}`, 16),
      parentId,
      from: at,
      to: at,
      attributes: { 'gen_ai.operation.name': operation, 'gen_ai.conversation.id': run, ...attributes },
    });
  }
  function endSpan(key: string, to: number, error?: string, attributes: TraceSpan['attributes'] = {}): TraceSpan[] {
    const span = open.get(key);
    open.delete(key);
    return span ? [{ ...span, to, error, attributes: { ...span.attributes, ...attributes, 'error.type': error } }] : [];
  }
  const endAll = (to: number, error: string): TraceSpan[] => [...open.keys()].flatMap((key) => endSpan(key, to, error));
  function addMessage(role: string, part: object): void {
    if (withContent) newMessages.push({ role, parts: [part] });
  }

  function handleEvent(event: RunEvent): TraceSpan[] {
    switch (event.type) {
      case 'run.started':
      case 'run.resumed': {
        const crashed = endAll(lastAt, 'crashed');
        if (event.type === 'run.started') addMessage('user', { type: 'text', content: event.task });
        startSpan('run', event, 'invoke_agent', agent, { 'gen_ai.agent.name': agent, ...modelAttributes(event.model) });
        return crashed;
      }
      case 'run.ended': {
        const { at, outcome, cause } = event;
        const runSpans = endSpan('run', at, outcome === 'failed' ? cause : undefined, {
          'longrein.outcome': outcome,
          'longrein.cause': cause,
        });
        return [...endAll(at, 'interrupted'), ...runSpans];
      }
      case 'run.forked':
        open.clear();
        hasBegun = false;
        return [];
      case 'message':
        addMessage('user', { type: 'text', content: event.text });
        return [];
      case 'model.asked': {
        const inputMessages = event.purpose === 'step' ? content(newMessages) : undefined;
        const attributes = {
          ...modelAttributes(event.model),
          'gen_ai.request.stream': true,
          'longrein.purpose': event.purpose,
          'gen_ai.input.messages': inputMessages,
        };
        startSpan(event.purpose, event, 'chat', modelName(event.model), attributes);
        return [];
      }
      case 'model.replied':
      case 'model.failed': {
        const { usage, cost, purpose, at } = event;
        const parts = 'parts' in event ? event.parts : undefined;
        const finish_reason = finishReason(event);
        const earlierCalls = calls;
        if (parts && purpose === 'step') {
          newMessages = [];
          calls += callsOf(parts).length;
        }
        return endSpan(purpose, at, 'failure' in event ? event.failure.kind : undefined, {
          'gen_ai.response.finish_reasons': [finish_reason],
          'gen_ai.usage.input_tokens': usage.input,
          'gen_ai.usage.output_tokens': usage.output,
          'gen_ai.usage.cache_read.input_tokens': usage.cacheRead,
          'gen_ai.usage.cache_write.input_tokens': usage.cacheWrite,
          'gen_ai.output.messages':
            parts && content([{ role: 'assistant', parts: messageParts(parts, earlierCalls), finish_reason }]),
          'longrein.cost_usd': cost,
        });
      }
      case 'tool.started': {
        const { ref, tool, input } = event;
        const attributes = { 'gen_ai.tool.name': tool, 'gen_ai.tool.call.id': ref, 'gen_ai.tool.type': 'function' };
        startSpan(ref, event, 'execute_tool', tool, { ...attributes, 'gen_ai.tool.call.arguments': content(input) });
        return [];
      }
      case 'tool.finished': {
        const { ref, at, status, text } = event;
        addMessage('tool', { type: 'tool_call_response', id: ref, response: text });
        return endSpan(ref, at, status === 'ok' ? undefined : status, { 'gen_ai.tool.call.result': content(text) });
      }
      default:
        return [];
    }
  }

  return (event) => {
    const spans = handleEvent(event);
    lastAt = event.at;
    return spans;
  };
}
