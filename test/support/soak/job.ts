// A job of many chores that between them use every feature.
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

export const CHECK = 'sh check.sh';

const hook = (command) => [{ hooks: [{ type: 'command', command }] }];

/** By their path from the folder that is the user's home, and holds the workspace. */
export const filesFor = (base) => ({
  'work/check.sh': 'test -f finished\n',
  'work/ledger': '',
  'work/tally': 'END\n',
  'work/AGENTS.md': 'Count everything once.\n',
  'work/src/first.js': 'export function countShelves() {}\n',
  'work/.claude/skills/counting/SKILL.md': '---\ndescription: How to count\n---\nUse your fingers.\n',
  '.config/longrein/mcp.json': JSON.stringify({
    till: { command: process.execPath, args: [resolve('test/support/soak/till.mjs')], env: { ROLL: `${base}/roll` } },
  }),
  '.config/longrein/plugins/watch/hooks/hooks.json': JSON.stringify({
    SessionStart: hook('echo The hook is here.'),
    PreToolUse: hook('cat >/dev/null'),
    Stop: hook('true'),
  }),
  roll: '',
});

/** Lines of 8 bytes never cross a page, so a full disk cannot leave half of one. */
const line = (number) => String(number).padStart(7, '0');

export const paying = (file, sum) => ({
  call: () => [
    'bash',
    { command: `sleep 0.02; echo ${sum} >> ${file} && sleep 0.02 && seq -f 'shelf %g of aisle ${sum} is counted' 150` },
  ],
  success: /shelf 150 of/,
  effect: [file, sum],
});
const ringing = (dies) => (sum) => ({
  call: (tries) => ['mcp__till__ring', { sum, dies: tries ? undefined : dies }],
  success: /^rung/,
  effect: ['../roll', sum],
});
const plain = (name, success, input) => (sum, url) => ({ call: () => [name, input(sum, url)], success });

/** `success` matches the result of a call that went well. `effect` is a file, and a line that must end up in it once. */
export const CHORES = {
  pay: (sum) => paying('ledger', sum),
  payAgain: (sum) => paying('ledger', sum),
  payOnceMore: (sum) => paying('ledger', sum),
  edit: (sum) => ({
    call: () => ['edit', { path: 'tally', old_string: 'END', new_string: `${sum}\nEND` }],
    success: /^Edited/,
    effect: ['tally', sum],
  }),
  write: (sum) => ({
    call: () => ['write', { path: `src/m${sum}.js`, content: `export function count${sum}() {}\n` }],
    success: /^(Created|Wrote)/,
    effect: [`src/m${sum}.js`, `export function count${sum}() {}`],
  }),
  ring: ringing(),
  ringAndDie: ringing('after'),
  dieAndRing: ringing('before'),
  delegate: (sum) => ({
    call: () => ['agent', { task: `Help with ${sum}.` }],
    success: /Helped\./,
    effect: [`helped-${sum}`, sum],
  }),
  remember: (sum) => ({
    call: () => ['memory_save', { title: `Aisle ${sum}`, content: `Aisle ${sum} has ${sum} boxes.` }],
    success: /project\/\S+\.md/,
    memory: `Aisle ${sum} has ${sum} boxes.`,
  }),
  steer: (sum) => ({ ...plain('read', /once/, () => ({ path: 'AGENTS.md' }))(), message: `Mind aisle ${sum}.` }),
  background: plain('bash', /job/i, (sum) => ({
    command: `echo ${sum}; setsid sleep 3600 & sleep 2`,
    background: true,
  })),
  grep: plain('grep', /first\.js/, (sum) => ({ pattern: `countShelves|none${sum}` })),
  plan: plain('plan', /Count|Recorded/, (sum) => ({ items: [{ id: 1, text: `Count aisle ${sum}`, state: 'active' }] })),
  recall: plain('recall', /every aisle/, (sum) => ({ query: `every aisle ${sum}`, tool: 'user', step: 0 })),
  search: plain('memory_search', /boxes|Nothing in memory/, (sum) => ({ query: `aisle boxes ${sum}` })),
  skill: plain('skill', /fingers|already/, () => ({ name: 'counting' })),
  symbol: plain('symbol', /first\.js/, () => ({ name: 'countShelves' })),
  price: plain('mcp__till__price', /^rung/, (sum) => ({ sum })),
  fetch: plain('fetch', /The price list/, (sum, url) => ({ url: `${url}/page?${sum}` })),
};

export const TASK = 'Count every aisle.';

export const choresOf = (kinds, url) => [
  ...kinds.map((kind, index) => CHORES[kind](line(index + 1), url)),
  plain('plan', /Count|Recorded/, () => ({ items: [{ id: 1, text: 'Count', state: 'done' }] }))(),
  { answer: 'Done, I think.', success: /Not done/ },
  paying('finished', line(0)),
];

/** How often a chore's effect has happened. */
export const timesOf = (folder, [file, text]) =>
  existsSync(join(folder, file))
    ? readFileSync(join(folder, file), 'utf8')
        .split('\n')
        .filter((each) => each === text).length
    : 0;
