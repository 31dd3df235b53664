import { describe, expect, test } from 'vitest';
import { chat, says, stream } from '../support/endpoint.ts';
import { runWith } from '../support/providers.ts';

describe('self-hosted servers', () => {
  const loaded = (context_length) => ({
    '/api/generate': {},
    '/api/ps': { models: [{ name: 'qwen3:latest', context_length }] },
  });
  const props = (showsTools) => ({
    '/props': { default_generation_settings: { n_ctx: 16_384 } },
    '/apply-template': { prompt: showsTools ? 'Help. probe_tool Hello.' : 'Help. Hello.' },
  });

  test.each([
    ['llama.cpp/x', props(true)],
    ['vllm/x', { '/v1/models': { data: [{ id: 'x', max_model_len: 16_384 }] } }],
    ['ollama/qwen3', loaded(16_384)],
    ['ollama/Qwen3', loaded(16_384)],
    ['ollama/gpt-oss:120b-cloud', { '/api/show': { model_info: { 'gptoss.context_length': 16_384 } } }],
    [
      'llama.cpp/org/x:Q4',
      {
        '/props': { role: 'router', default_generation_settings: { n_ctx: 0 } },
        '/props?model=org%2Fx%3AQ4': props(true)['/props'],
      },
    ],
    ['openai-compatible/qwen3', loaded(16_384)],
  ])('%s is asked for its window', async (id, routes) => {
    const { events } = await runWith(id, [says('Done.')], {}, routes);
    expect(events.find(({ type }) => type === 'model.asked').window).toBe(16_384);
  });

  test("Ollama's default window is refused, whatever the user claims, with the way to raise it", async () => {
    await expect(runWith('ollama/qwen3', [], { contextWindow: 100_000 }, loaded(4096))).rejects.toThrow(
      /4,096.*OLLAMA_CONTEXT_LENGTH/,
    );
  });

  test('Ollama is never sent a request that it would cut in silence', async () => {
    const settings = { disable: ['compaction'] };
    const flood = stream(chat({ call: ['bash', { command: 'seq 3000; seq 3000' }] }));
    const { report, bodies } = await runWith('ollama/qwen3', Array(9).fill(flood), settings, loaded(8192));
    for (const body of bodies)
      expect(JSON.stringify(body.messages).replaceAll('\\n', ' ').length / 4).toBeLessThan(8192);
    expect(report.cause).toBe('overflow');
  });

  test('a chat template that hides the tools from the model is refused', async () => {
    await expect(runWith('llama.cpp/x', [], {}, props(false))).rejects.toThrow(/leaves tools out/);
  });
});
