// A sound file of each kind that holds any number of parts: nodes, features, servers, lines.
const times = (number, make) => Array.from({ length: number }, (_, index) => make(index));
const lines = (number, make) => `${times(number, make).join('\n')}\n`;
const json = (value) => JSON.stringify(value, null, 1);
const prose = (n) => lines(n, (i) => `Rule ${i}: keep it short.`);

export const SIZED = {
  settings: (n) => `deny:\n${lines(n, (i) => `  - bash(tool${i} *)`)}`,
  graph: (n) => `nodes:\n${lines(n, (i) => `  - {id: n${i}, run: echo ${i}${i ? `, input: n${i - 1}` : ''}}`)}`,
  features: (n) =>
    json(
      times(n, (i) => ({ id: `f${i}`, description: `It ${i}`, check: 'true', dependencies: i ? [`f${i - 1}`] : [] })),
    ),
  hooks: (n) => json({ PreToolUse: times(n, (i) => ({ matcher: `tool${i}`, hooks: [{ command: 'true' }] })) }),
  servers: (n) => json({ mcpServers: Object.fromEntries(times(n, (i) => [`s${i}`, { command: 'true' }])) }),
  benchmark: (n) =>
    lines(n, (i) =>
      JSON.stringify({ instance_id: `t${i}`, repo: 'a/b', base_commit: 'a'.repeat(40), problem_statement: 'Go.' }),
    ),
  codex: (n) => lines(n, (i) => `[mcp_servers.s${i}]\ncommand = "true"`),
  skill: (n) => `---\ndescription: Use when: asked\n${lines(n, (i) => `key${i}: value`)}---\n${prose(n)}`,
  memory: prose,
  instructions: prose,
};
