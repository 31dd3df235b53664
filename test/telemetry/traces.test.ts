import { json } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { calls, endpoint, runs, says } from '../support/endpoint.ts';
import { project, until } from '../support/project.ts';
import { serve } from '../support/server.ts';

describe('traces', () => {
  async function collector(more = {}) {
    const spans = [];
    const { url } = await serve(async (request, response) => {
      const { resourceSpans } = await json(request);
      spans.push(...resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans)));
      response.end('{}');
    });
    return { spans, env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json', ...more } };
  }

  test('are one tree across a kill and its resume, with children under their parent, and no content', async () => {
    const work = project();
    const { spans, env } = await collector();
    const server = await endpoint([
      runs('echo private; touch busy; sleep 60'),
      calls('agent', { task: 'Help' }),
      says('Helped.'),
      says('Done.'),
    ]);
    const { child, ended } = work.spawnCli(['run', 'A private task.', ...server.flags], { env });
    await until(() => work.read('busy') === '' && spans.length);
    child.kill('SIGKILL');
    await ended;
    await work.spawnCli(['resume', 'last'], { env }).ended;

    const pathOf = (span) =>
      (span.parentSpanId ? `${pathOf(spans.find(({ spanId }) => spanId === span.parentSpanId))} > ` : '') +
      span.name.replace('invoke_agent ', '') +
      (span.status.code ? '!' : '');
    expect(spans.map(pathOf).sort()).toEqual([
      'longrein!',
      'longrein! > chat test',
      'longrein! > execute_tool bash!',
      'longrein! > helper',
      'longrein! > helper > chat test',
      'longrein! > longrein',
      'longrein! > longrein > chat test',
      'longrein! > longrein > chat test',
      'longrein! > longrein > execute_tool agent',
    ]);
    expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);
    expect(spans[0].attributes).toContainEqual({
      key: 'gen_ai.usage.cache_read.input_tokens',
      value: { intValue: 600 },
    });
    expect(JSON.stringify(spans)).not.toContain('private');
  });

  test('have content if that is asked for', async () => {
    const { spans, env } = await collector({ OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' });
    const { flags } = await endpoint([runs('echo $((6 * 7))'), says('Done.')]);
    await project().spawnCli(['run', 'A private task.', ...flags], { env }).ended;
    expect(JSON.stringify(spans)).toMatch(/A private task.*gen_ai.tool.call.result.*42/);
  });

  test('do not wait for a collector that never answers', async () => {
    const { url } = await serve(() => {});
    const { flags } = await endpoint([says('Done.')]);
    const env = { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_TIMEOUT: '600000' };
    expect(await project().spawnCli(['run', 'Go.', ...flags], { env }).ended).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('has not taken'),
    });
  });
});
