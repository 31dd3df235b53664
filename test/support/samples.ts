// A clean file of each kind in readers.ts, and a part of what it must be read as.
const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const instance = (id) =>
  JSON.stringify({ instance_id: id, repo: 'a/b', base_commit: 'a'.repeat(40), problem_statement: 'Fix the café.' });
const server = { command: 'node', args: ['café.js'], env: { PORT: 8080 } };
const servers = [{ command: 'node', args: ['café.js'], env: { PORT: '8080' } }];

export const SAMPLES = {
  settings: [
    'maxSteps: 7\nverify: make café\nworktree: true\nmaxCost: 2.5\ndeny:\n  - bash(git push*)\n',
    { maxSteps: 7, verify: 'make café', worktree: true, maxCost: 2.5, deny: ['bash(git push*)'] },
  ],
  graph: [
    'goal: Find a café\nconstraints:\n  concurrency: 2\nnodes:\n  - id: list\n    run: |\n      echo a\n      echo b\n  - id: visit\n    action: Visit it\n    input: list\n    foreach: true\n',
    {
      goal: 'Find a café',
      enforced: { concurrency: 2 },
      nodes: [{ work: { run: 'echo a\necho b' } }, { id: 'visit', foreach: 'list' }],
    },
  ],
  profile: [
    'keepSteps: 12\nplanFirst: true\nprompts:\n  tone: As in a café.\n',
    { keepSteps: 12, planFirst: true, prompts: { tone: 'As in a café.' } },
  ],
  cluster: [
    'postgres: postgres://127.0.0.1/db\ntemporal:\n  address: 127.0.0.1:7233\n  queue: café\n  tls: true\nrequests:\n  openai: 40\n',
    { temporal: { address: '127.0.0.1:7233', queue: 'café', tls: {} }, requests: { openai: 40 } },
  ],
  features: [
    json([
      { id: 1, description: 'A café', check: 'true', passes: true },
      { id: 2, description: 'A menu', steps: ['Open it'], dependencies: [1], priority: 3 },
    ]),
    [
      { id: '1', description: 'A café', passes: true },
      { dependencies: ['1'], priority: 3, passes: false },
    ],
  ],
  manifest: [json({ name: 'kit', mcpServers: { db: server } }), servers],
  hooks: [
    json({ hooks: { PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command: './café', timeout: 5 }] }] } }),
    [{ event: 'PreToolUse', command: './café', timeoutMs: 5000 }],
  ],
  servers: [json({ mcpServers: { db: server, old: { command: 'old', disabled: true } } }), servers],
  benchmark: [
    `${instance('one')}\n${instance('two')}\n`,
    [{ name: 'one' }, { name: 'two', instruction: /Fix the café\.$/ }],
  ],
  task: [
    '[metadata]\nverify = "make café"\nrepository = true\n[agent]\ntimeout_sec = 90\n',
    [{ verify: 'make café', isRepository: true, timeoutMs: 90_000 }],
  ],
  codex: ['[mcp_servers.db]\ncommand = "node"\nargs = ["café.js"]\n', { db: { command: 'node', args: ['café.js'] } }],
  skill: [
    '---\nname: ship\ndescription: Open the café\ndisable-model-invocation: true\n---\n\nTag it.\n',
    [{ name: /:ship$/, description: 'Open the café', isForModel: false }],
  ],
  command: ['---\ndescription: Review the café\n---\n\nReview $1.\n', [{ description: 'Review the café' }]],
  role: [
    '---\nname: critic\ndescription: Of the café\ntools: Read, Grep\n---\n\nBe strict.\nBe fair.\n',
    [{ description: 'Of the café', tools: ['read', 'grep'], isReadOnly: true, prompt: 'Be strict.\nBe fair.' }],
  ],
  prompt: ['---\nreplace: true\n---\n\nYou run a café.\n', { text: 'You run a café.', replaces: true }],
  memory: [
    '---\ntitle: The café\nkeywords: [port, db]\nupdated: 2026-03-31\n---\n\nIt is on 5433.\n',
    { title: 'The café', keywords: ['port', 'db'], updated: Date.UTC(2026, 2, 31), body: 'It is on 5433.' },
  ],
  instructions: ['# Rules\n\nKeep the café clean.\n', /^# Rules\n\nKeep the café clean\.$/],
};
