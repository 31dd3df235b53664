// A run's events as spans, by OpenTelemetry's conventions for generative AI.
//
// Every id follows from the run's id and an event's number, so a resumed run joins the same trace with nothing stored.
import { createHash } from 'node:crypto';
import { rootOf } from '../core/children.ts';
import type { RunEvent } from '../core/events.ts';
import { callsOf, type Failure, type Part } from '../core/model.ts';
import { inputOf } from './calls.ts';

export interface Span {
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

const hex = (text: string, length: number): string => createHash('sha256').update(text).digest('hex').slice(0, length);

const PROVIDERS = new Map([
  ['google', 'gcp.gemini'],
  ['moonshot', 'moonshot_ai'],
]);

const nameOf = (model: string): string => model.replace(/^[^/]*\//, '');

function modelIn(id: string): Span['attributes'] {
  const [provider = ''] = id.split('/');
  return { 'gen_ai.provider.name': PROVIDERS.get(provider) ?? provider, 'gen_ai.request.model': nameOf(id) };
}

function finishOf(outcome: { parts: Part[] } | { failure: Failure }): string {
  if ('parts' in outcome) return callsOf(outcome.parts).length ? 'tool_call' : 'stop';
  const { failure } = outcome;
  if (failure.kind === 'refused') return 'content_filter';
  return failure.kind === 'broken-reply' && failure.flaw === 'cut-off' ? 'length' : 'error';
}

/** A call goes by its ref everywhere. `before` counts the run's earlier calls. */
function partsOf(parts: Part[], before: number): object[] {
  return parts.map((part) =>
    part.type === 'call'
      ? {
          type: 'tool_call',
          id: `c${before + callsOf(parts).indexOf(part) + 1}`,
          name: part.name,
          arguments: inputOf(part.arguments),
        }
      : { type: part.type, content: part.text },
  );
}

/**
 * Returns the function to give a run's events to, in order. Each time that the run is driven is one `invoke_agent`, and
 * the later ones stand under the first. What a crash left open is closed by the next `run.resumed`.
 */
export function spansOf(run: string, agent: string, withContent: boolean): (event: RunEvent) => Span[] {
  const traceId = hex(rootOf(run), 32);
  const firstOf = (id: string): string => hex(`${id} first`, 16);
  const open = new Map<string, Span>();
  const content = (value: unknown): string | undefined => (withContent ? JSON.stringify(value) : undefined);
  /** What the model has been told since its last reply. The whole context would grow with the square of the run. */
  let news: object[] = [];
  let [lastAt, calls, hasBegun] = [0, 0, false];

  function begin(
    key: string,
    { seq, at }: RunEvent,
    operation: string,
    subject: string,
    attributes: Span['attributes'],
  ): void {
    const isFirst = key === 'run' && !hasBegun;
    const above = isFirst ? run.replace(/-?\w+$/, '') : run;
    hasBegun = true;
    open.set(key, {
      name: `${operation} ${subject}`,
      isClient: operation === 'chat',
      traceId,
      spanId: isFirst ? firstOf(run) : hex(`${run} ${seq}`, 16),
      parentId: open.get('run') && key !== 'run' ? open.get('run')?.spanId : above ? firstOf(above) : undefined,
      from: at,
      to: at,
      attributes: { 'gen_ai.operation.name': operation, 'gen_ai.conversation.id': run, ...attributes },
    });
  }
  function end(key: string, to: number, error?: string, attributes: Span['attributes'] = {}): Span[] {
    const span = open.get(key);
    open.delete(key);
    return span ? [{ ...span, to, error, attributes: { ...span.attributes, ...attributes, 'error.type': error } }] : [];
  }
  const endAll = (to: number, error: string): Span[] => [...open.keys()].flatMap((key) => end(key, to, error));
  const tell = (role: string, part: object): void => void (withContent && news.push({ role, parts: [part] }));

  function read(event: RunEvent): Span[] {
    switch (event.type) {
      case 'run.started':
      case 'run.resumed': {
        const crashed = endAll(lastAt, 'crashed');
        if (event.type === 'run.started') tell('user', { type: 'text', content: event.task });
        begin('run', event, 'invoke_agent', agent, { 'gen_ai.agent.name': agent, ...modelIn(event.model) });
        return crashed;
      }
      case 'run.ended': {
        const { at, outcome, cause } = event;
        const own = end('run', at, outcome === 'failed' ? cause : undefined, {
          'longrein.outcome': outcome,
          'longrein.cause': cause,
        });
        return [...endAll(at, 'interrupted'), ...own];
      }
      case 'run.forked':
        open.clear();
        hasBegun = false;
        return [];
      case 'message':
        tell('user', { type: 'text', content: event.text });
        return [];
      case 'model.asked': {
        const told = event.purpose === 'step' ? content(news) : undefined;
        const attributes = {
          ...modelIn(event.model),
          'gen_ai.request.stream': true,
          'longrein.purpose': event.purpose,
          'gen_ai.input.messages': told,
        };
        begin(event.purpose, event, 'chat', nameOf(event.model), attributes);
        return [];
      }
      case 'model.replied':
      case 'model.failed': {
        const { usage, cost, purpose, at } = event;
        const parts = 'parts' in event ? event.parts : undefined;
        const finish_reason = finishOf(event);
        const before = calls;
        if (parts && purpose === 'step') [news, calls] = [[], calls + callsOf(parts).length];
        return end(purpose, at, 'failure' in event ? event.failure.kind : undefined, {
          'gen_ai.response.finish_reasons': [finish_reason],
          'gen_ai.usage.input_tokens': usage.input,
          'gen_ai.usage.output_tokens': usage.output,
          'gen_ai.usage.cache_read.input_tokens': usage.cacheRead,
          'gen_ai.usage.cache_write.input_tokens': usage.cacheWrite,
          'gen_ai.output.messages':
            parts && content([{ role: 'assistant', parts: partsOf(parts, before), finish_reason }]),
          'longrein.cost_usd': cost,
        });
      }
      case 'tool.started': {
        const { ref, tool, input } = event;
        const attributes = { 'gen_ai.tool.name': tool, 'gen_ai.tool.call.id': ref, 'gen_ai.tool.type': 'function' };
        begin(ref, event, 'execute_tool', tool, { ...attributes, 'gen_ai.tool.call.arguments': content(input) });
        return [];
      }
      case 'tool.finished': {
        const { ref, at, status, text } = event;
        tell('tool', { type: 'tool_call_response', id: ref, response: text });
        return end(ref, at, status === 'ok' ? undefined : status, { 'gen_ai.tool.call.result': content(text) });
      }
      default:
        return [];
    }
  }

  return (event) => {
    const spans = read(event);
    lastAt = event.at;
    return spans;
  };
}
