// A job with effects that must happen exactly once, and a model that decides from the request and the disk alone.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { scriptedModel } from '../../src/testing.ts';

export const CHECK = 'grep -q four ledger';

const pay = (word) => ({ name: 'bash', arguments: { command: `echo ${word} >> ledger` }, proof: ['ledger', word] });
const STEPS = [
  [pay('one')],
  [
    { name: 'read', arguments: { path: 'notes.txt' } },
    { name: 'grep', arguments: { pattern: 'one' } },
  ],
  [
    { name: 'edit', arguments: { path: 'notes.txt', old_string: 'x', new_string: 'x+' }, proof: ['notes.txt', '+'] },
    pay('two'),
    pay('three'),
  ],
  [{ name: 'write', arguments: { path: 'new/file.txt', content: 'made\n' }, proof: ['new/file.txt', 'made'] }],
];

/**
 * It makes a call again only when told that it was interrupted, and finds no trace of it. So an effect that the harness
 * repeats, or forgets that it had, shows twice; one that it drops in silence is missing.
 */
export function ledgerModel(folder) {
  const happened = ([file, text]) =>
    existsSync(join(folder, file)) && readFileSync(join(folder, file), 'utf8').includes(text);
  return scriptedModel(({ messages }) => {
    const made = messages.flatMap(({ parts = [] }) => parts.filter(({ type }) => type === 'call'));
    const isSettled = (wanted) => {
      const last = made.findLast((call) => call.arguments === JSON.stringify(wanted.arguments));
      const result = last && messages.find(({ id }) => id === last.id);
      return result && (!result.text.startsWith('Interrupted') || happened(wanted.proof));
    };
    const wasSentBack = messages.some(({ text }) => text?.includes('Not done'));
    const calls = [...STEPS, wasSentBack ? [pay('four')] : []]
      .map((step) => step.filter((call) => !isSettled(call)))
      .find((step) => step.length);
    return calls ? { calls } : 'Done.';
  });
}
