// A project, a graph, a queue and a team, each as small as it can be, with effects that must happen exactly once.
import { existsSync, readFileSync } from 'node:fs';
import { call, scriptedModel } from '../../src/testing.ts';
import { COMMIT, taskOf } from './jobs.ts';

/**
 * A run pays its word into a ledger outside the workspace, and makes a file of that name. It pays again only when told
 * that it was interrupted and it finds no trace of that, so a run that the harness starts twice shows twice.
 */
const modelOf =
  (wordOf, other = (_request, _step) => undefined) =>
  (folder) =>
    scriptedModel((request) => {
      const word = wordOf(taskOf(request));
      const step = request.messages.filter(({ role }) => role === 'assistant').length;
      if (!word) return other(request, step) ?? 'Done.';
      const ledger = `${folder}/../ledger`;
      const last = request.messages.findLast(({ role }) => role === 'tool');
      const isPaid = existsSync(ledger) && readFileSync(ledger, 'utf8').includes(word);
      const isDue = !last || (last.text.startsWith('Interrupted') && !isPaid);
      return isDue ? call('bash', { command: `touch ${word}; echo ${word} >> ${ledger}` }) : word;
    });

const feature = { id: 'good', description: 'Good', check: 'test -f good', passes: false };

export const LARGER_JOBS = {
  project: {
    kind: 'project',
    files: { mine: 'uncommitted' },
    model: modelOf(
      (task) => (task.includes('Prepare') ? undefined : task.includes('did not succeed') ? 'good' : 'junk'),
      (_, step) =>
        step < 4 && step % 2 === 0
          ? call('bash', { command: `touch init.sh; echo '${JSON.stringify([feature])}' > feature_list.json` })
          : undefined,
    ),
    settings: {},
    ledger: ['good', 'junk'],
    probe:
      'git status --porcelain; git log --format=%s; git ls-files; grep -c "^## " progress.md; git ls-tree --name-only $(git for-each-ref --format="%(refname)" | grep good-1)',
    expected:
      'Good Plan the features feature_list.json good init.sh mine progress.md 2 feature_list.json init.sh junk mine progress.md',
  },

  graph: {
    kind: 'graph',
    files: {
      'job.yaml': `nodes:
  - {id: list, run: echo one; echo two, fallback: retry}
  - {id: each, input: list, foreach: true, action: Pay}
  - {id: last, input: each, run: tr -dc a-z > out, fallback: retry}`,
    },
    model: modelOf((task) => /<data>\n(\w+)/.exec(task)[1]),
    settings: {},
    ledger: ['one', 'two'],
    probe: 'ls; cat out',
    expected: 'job.yaml one out two onetwo',
  },

  queue: {
    kind: 'queue',
    files: { tasks: 'tasks:\n  - {name: a, task: Make one}\n  - {name: b, task: Make two, after: a}' },
    setUp: `git init -q; ${COMMIT} Start`,
    model: modelOf((task) => /^Make (\w+)/m.exec(task)?.[1]),
    settings: { reviews: 0 },
    ledger: ['one', 'two'],
    probe:
      'ls; git worktree list | wc -l; for branch in $(git branch --list "longrein/*"); do git log --format=%s $branch; git ls-tree --name-only $branch; done',
    expected: 'tasks 1 Make one Start one tasks Make two Make one Start one tasks two',
  },

  team: {
    kind: 'run',
    files: { mine: 'uncommitted' },
    setUp: 'git init -q',
    model: modelOf(
      (task) => /Make (\w+)/.exec(task)?.[1],
      (_, step) => {
        const calls = [
          call('team_task', { action: 'add', title: 'Note' }),
          call('agent', { task: 'Make one', background: true }),
          call('agent', { task: 'Make two' }),
        ];
        return step ? undefined : { calls: calls.flatMap((each) => each.calls) };
      },
    ),
    settings: {},
    ledger: ['one', 'two'],
    probe: 'ls; git worktree list | wc -l',
    expected: 'mine one two 1',
  },
};
