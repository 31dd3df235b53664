// Which endpoint a run keeps when it is resumed with another model.
import { expect, test } from 'vitest';
import { settingsForNextModel } from '../../src/runtime/models.ts';

const baseUrl = 'http://localhost:8080/v1';

test.each(['llama.cpp/x', 'llamacpp/x', 'Ollama/x'])(
  "the server of %s does not get a hosted provider's key",
  (model) => {
    expect(settingsForNextModel({ model, baseUrl }, 'anthropic/claude-sonnet-4-5').baseUrl).toBeUndefined();
  },
);

test('another model of the same server keeps its URL, however the provider is spelled', () => {
  expect(settingsForNextModel({ model: 'llamacpp/x', baseUrl }, 'llama.cpp/y').baseUrl).toBe(baseUrl);
});
