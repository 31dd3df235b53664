// A user's machine as a release leaves it: runs of each kind in each state, with memory, settings and a profile.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { updateProfileHistory } from '../../src/tuning/profile-store.ts';
import { calls, endpoint, runs, says } from '../support/endpoint.ts';
import { project, until } from '../support/project.ts';

const FEATURES = ['first', 'second'].map((id) => ({ id, description: id, check: `test -f ${id}`, passes: false }));

const TOOL = { name: 'greet', description: 'Say hello.', script: 'echo hello' };

/** By words of the task: the reply for each step, and then the answer. */
const SCRIPTS = {
  'Count the shelves': [says('There are four.')],
  'Mend the sum': [
    calls('plan', { items: [{ text: 'Mend it', state: 'active' }] }),
    calls('read', { path: 'sum' }),
    calls('edit', { path: 'sum', old_string: '1 - 1', new_string: '1 + 1' }),
    runs('seq 20000; echo new > added; rm old'),
    calls('agent', { task: 'Count the shelves' }),
    calls('memory_save', { title: 'Sums add', content: 'A sum uses a plus.', keywords: ['arithmetic'] }),
    calls('tool_make', TOOL),
    calls('plan', { items: [{ id: 1, state: 'done' }] }),
    calls('compact', { summary: 'The sum is mended.' }),
  ],
  'Pay once': [runs('echo paid >> ledger; echo half way; sleep 60'), runs('echo filed >> ledger')],
  'Ask first': [runs('touch approved')],
  'Make the item': [runs('echo made >> ledger')],
  'Paint the door': [runs('echo red >> door')],
  'Paint the wall': [runs('echo white >> wall'), runs('echo dry >> wall')],
  Prepare: [runs(`touch init.sh; echo '${JSON.stringify(FEATURES)}' > feature_list.json`)],
  'test -f second': [runs('touch second')],
  'test -f first': [runs('touch first')],
};

const FILES = {
  'done/sum': '1 - 1\n',
  'done/old': 'old\n',
  'done/longrein.yaml': 'verify: grep -F + sum\n',
  'crashed/.keep': '',
  'asking/.keep': '',
  'project/.keep': '',
  'queue/tasks.md': '- Paint the door\n- Paint the wall\n',
  'graph/job.yaml': `nodes:
  - {id: list, run: echo one; echo two}
  - {id: each, input: list, foreach: true, action: Make the item}
  - {id: last, input: each, run: cat > out}`,
  'plugin/.claude-plugin/plugin.json': '{"name": "house"}',
  'plugin/skills/tidy/SKILL.md': '---\nname: tidy\ndescription: Tidy the shelves.\n---\nBegin at the top.\n',
  '.config/longrein/longrein.yaml': 'permission: full\nlessons: 0\nkeepSteps: 12\n',
  'data/memory/user/preferences.md': 'Answer briefly.\n',
};

/** Each is a folder and a command. What they print is a part of the release. */
const QUESTIONS = [
  ...['done', 'crashed', 'asking', 'graph', 'project', 'queue'].flatMap((at) => [
    `${at} show last --json`,
    `${at} export last`,
  ]),
  'done runs --all --json',
  'done export last --format atif',
  'done dataset last',
  'done memory list --json',
  'done memory search arithmetic --json',
  'done memory stats --json',
  'done profile list --json',
  'done profile ab --json',
  'done strategies --json',
  'done mcp list --json',
  'done plugin list --json',
  'done skills --json',
  'done tool list --json',
];

/** Runs remember their folders, so wherever the files are, Longrein sees them at /mnt. */
export async function machine() {
  const { folder: root } = project();
  const taken = new Map();
  const server = await endpoint(({ body, headers }) => {
    if (headers['x-longrein-purpose'] === 'review') return says('VERDICT: accept');
    const [run, said] = [headers['x-longrein-run'], JSON.stringify(body.messages.find(({ role }) => role === 'user'))];
    const step = taken.get(run) ?? body.messages.filter(({ role }) => role === 'assistant').length;
    taken.set(run, step + 1);
    return Object.entries(SCRIPTS).find(([words]) => said.includes(words))?.[1][step] ?? says('Done.');
  });

  function launch(at, args) {
    const box = ['--dev-bind', '/', '/', '--bind', root, '/mnt', '--chdir', `/mnt/${at}`];
    const env = { PATH: '/usr/bin:/bin', HOME: '/mnt', LONGREIN_HOME: '/mnt/data' };
    const child = spawn('bwrap', [...box, process.execPath, resolve('dist/cli/main.cjs'), ...args], { env });
    const ended = Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]);
    return { child, ended: ended.then(([[code], stdout, stderr]) => ({ code, stdout, stderr })) };
  }

  async function cli(at, args, code = 0) {
    const ended = await launch(at, args).ended;
    expect(ended, `${at}: ${args.join(' ')}\n${ended.stderr}`).toMatchObject({ code });
    return ended.stdout;
  }

  async function answer(question) {
    const [at, ...args] = question.split(' ');
    const printed = await cli(at, args);
    return (printed.startsWith('{\n') ? [printed] : printed.trim().split('\n')).map((line) => JSON.parse(line));
  }

  const read = (name) => (existsSync(join(root, name)) ? readFileSync(join(root, name), 'utf8') : undefined);
  return { root, server, launch, cli, answer, read };
}

export async function useRelease({ root, server: { flags }, launch, cli, read }) {
  for (const [name, content] of Object.entries(FILES)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  const evidence = {
    id: 'a',
    suite: 's',
    model: 'm',
    against: 'default',
    tasks: 9,
    before: 0,
    after: 1,
    p: 0,
    threshold: 1,
  };
  updateProfileHistory(join(root, 'data'), 'evolved', (history) => {
    history.versions.push({ profile: { prompts: { advice: 'Measure twice.' } }, why: 'An example.', at: '', evidence });
    history.current = 1;
  });
  await cli('done', ['profile', 'ab', 'default', 'evolved']);
  await cli('done', ['plugin', 'add', '../plugin']);
  await cli('done', ['mcp', 'add', 'notes', '--', 'false']);

  await cli('done', ['run', 'Mend the sum', '--trust', '--strategy', 'conservative', ...flags]);
  await cli('done', ['tool', 'keep', 'last', 'greet']);
  await cli('asking', ['run', 'Ask first', '--permission', 'ask', ...flags], 3);
  await cli('graph', ['graph', 'job.yaml', '--max-steps', '2', '--concurrency', '1', ...flags], 3);
  await cli('project', ['project', 'Two files', '--max-steps', '4', ...flags], 3);

  const commit = 'git config user.name Test && git config user.email test@example.com && git commit -qm Start';
  execFileSync('bash', ['-c', `git init -qb main && git add -A && ${commit}`], { cwd: join(root, 'queue') });
  await cli('queue', ['queue', 'tasks.md', '--task-steps', '2', '--concurrency', '1', ...flags], 3);

  const doomed = launch('crashed', ['run', 'Pay once', ...flags]);
  await until(() => read('crashed/ledger'));
  await cli('crashed', ['steer', 'last', 'Mind the step.']);
  const [longrein] = readFileSync(`/proc/${doomed.child.pid}/task/${doomed.child.pid}/children`, 'utf8').split(' ');
  process.kill(Number(longrein), 'SIGKILL');
  await doomed.ended;
}

export async function recordAnswers({ answer }, file) {
  const answers = {};
  for (const question of QUESTIONS) answers[question] = await answer(question);
  writeFileSync(file, JSON.stringify(answers));
}
