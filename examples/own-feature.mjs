// Add a feature: a rule that the harness enforces, with state that is computed from events and so survives a crash.
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { defineFeature, deny, start } from 'longrein';
import { call, scriptedModel } from 'longrein/testing';

const changelog = defineFeature({
  name: 'changelog',
  initial: { isWritten: false },
  reduce: (own, event) =>
    event.type === 'tool.started' && !event.readOnly && event.input.path === 'CHANGELOG.md' ? { isWritten: true } : own,
  beforeEnd: ({ own }) => (own.isWritten ? {} : { verdict: deny('Add a line to CHANGELOG.md first.') }),
});

const model = scriptedModel([
  'Finished.',
  call('write', { path: 'CHANGELOG.md', content: '- Tidied up.\n' }),
  'Finished.',
]);
const run = await start({
  task: 'Tidy up.',
  folder: mkdtempSync(`${tmpdir()}/example-`),
  model,
  features: [changelog],
});
const { outcome, steps } = await run.report;
console.log(`${outcome} after ${steps} steps`);
