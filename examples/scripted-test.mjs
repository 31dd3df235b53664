// Test a feature with the real loop. The scripted model makes the call that the feature must refuse.
import assert from 'node:assert';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { defineFeature, deny, start } from 'longrein';
import { call, scriptedModel } from 'longrein/testing';

const noPush = defineFeature({
  name: 'no-push',
  prompt: 'Do not push; the user will.',
  beforeTool: (_, { tool, input }) =>
    tool.name === 'bash' && /git push/.test(input.command) ? { verdict: deny('Leave pushing to the user.') } : {},
});

const model = scriptedModel([call('bash', { command: 'git push' }), 'I did not push.']);
const run = await start({ task: 'Push.', folder: mkdtempSync(`${tmpdir()}/example-`), model, features: [noPush] });
const { outcome } = await run.report;

const result = model.requests[1].messages.at(-1);
assert.match(result.text, /Leave pushing to the user/);
console.log(`${outcome}: the model received "${result.text}"`);
