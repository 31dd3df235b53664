// Add a tool. Its input is validated against the schema, and obvious mistakes are repaired, before `run` sees it.
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { defineTool, start } from 'longrein';
import { call, scriptedModel } from 'longrein/testing';
import * as z from 'zod';

const stock = defineTool({
  name: 'stock',
  description: 'How many of a part are in the warehouse.',
  input: z.object({ part: z.string() }),
  example: { part: 'bolt' },
  readOnly: true,
  timeout: 10,
  run: ({ part }) => `${{ bolt: 120, nut: 7 }[part] ?? 0} in stock`,
});

const model = scriptedModel(({ messages }) =>
  messages.length === 1 ? call('stock', { part: 'nut' }) : messages.at(-1).text,
);
const run = await start({
  task: 'How many nuts have we?',
  folder: mkdtempSync(`${tmpdir()}/example-`),
  model,
  tools: [stock],
});
const { outcome, answer } = await run.report;
console.log(`${outcome}: ${answer}`);
