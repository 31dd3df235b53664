import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { chat, endpoint, stream } from '../support/endpoint.ts';
import { project } from '../support/project.ts';
import { serve } from '../support/server.ts';

test("a request's span has the conventions' names for the provider and for how the reply ended", async () => {
  const spans = [];
  const collector = await serve(async (request, response) => {
    spans.push(...(await json(request)).resourceSpans[0].scopeSpans[0].spans);
    response.end('{}');
  });
  const { url } = await endpoint(['length', 'content_filter'].map((stop) => stream(chat({ text: 'So', stop }))));
  // The values of these variables are the same in any letter case.
  const env = {
    MOONSHOT_API_KEY: 'dummy',
    OTEL_TRACES_EXPORTER: 'OTLP',
    OTEL_EXPORTER_OTLP_PROTOCOL: 'HTTP/JSON',
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
  };
  await project().spawnCli(['run', 'Go.', '--model', 'moonshot/kimi-k2.6', '--base-url', url], { env }).ended;

  const requests = spans
    .filter(({ name }) => name === 'chat kimi-k2.6')
    .map(({ attributes }) => Object.fromEntries(attributes.map(({ key, value }) => [key, value])));
  expect(requests).toMatchObject(
    ['length', 'content_filter'].map((stringValue) => ({
      'gen_ai.provider.name': { stringValue: 'moonshot_ai' },
      'gen_ai.request.stream': { boolValue: true },
      'gen_ai.response.finish_reasons': { arrayValue: { values: [{ stringValue }] } },
    })),
  );
});
