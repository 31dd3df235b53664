// Start a run with a check, and follow its events. For a real model, pass model: 'anthropic/claude-sonnet-5-5'.
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { start } from 'longrein';
import { call, scriptedModel } from 'longrein/testing';

const run = await start({
  task: 'Write the answer to answer.txt.',
  folder: mkdtempSync(`${tmpdir()}/example-`),
  settings: { verify: 'grep -q 42 answer.txt' },
  model: scriptedModel(['I think it is done.', call('write', { path: 'answer.txt', content: '42\n' }), 'It is 42.']),
});

for await (const event of run.events()) {
  if (event.type === 'command.started' && event.label) console.log(`${event.label}: ${event.command}`);
  if (event.type === 'tool.finished') console.log(event.text);
}
const { outcome, answer } = await run.report;
console.log(`${outcome}: ${answer}`);
