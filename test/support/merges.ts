// Runs that leave a branch, for the tests of `merge`.
import { bash } from './project.ts';
import { checkout } from './worktrees.ts';

/** A repository on main, whose commits need no identity from the test. */
export function repository(files = {}, ignored = {}) {
  const work = checkout({ 'readme.txt': 'one\n', ...files }, ignored);
  work.write('../.gitconfig', '[user]\nname = U\nemail = u@example.com\n');
  work.sh('git branch -M main');
  const merge = (...args) => work.cli('merge', ...args);
  return {
    ...work,
    merge,
    head: () => work.sh('git rev-parse HEAD').trim(),
    commit: (command) => work.sh(`${command} && git add -A && git commit -qm Mine`),
    /** The exit code of a merge, and the branches of its report. */
    async mergeAsJson(...args) {
      const { code, stdout, stderr } = await merge(...args, '--json');
      if (!stdout) throw new Error(stderr);
      return { code, ...JSON.parse(stdout.trim().split('\n').at(-1)) };
    },
    /** Does `command` in a run with --worktree, and returns the run's branch. */
    async branchWith(command, settings = {}, task = 'Do the job.') {
      const steps = [bash(command)];
      const script = ({ purpose }) => (purpose === 'step' ? (steps.shift() ?? 'Done.') : 'VERDICT: accept');
      const { report } = await work.run(script, { task, settings: { worktree: true, ...settings } });
      if (report.outcome !== 'done') throw new Error(report.reason);
      return `longrein/${report.id}`;
    },
  };
}

/** Keeps its pull requests in a file, and takes only the flags that the real one has. */
const GH = `#!/usr/bin/env node
const fs = require('node:fs');
const flags = ['head', 'base', 'title', 'body-file', 'state', 'json', 'repo'];
const options = Object.fromEntries(flags.map((name) => [name, { type: 'string' }]));
const { values, positionals } = require('node:util').parseArgs({ options, allowPositionals: true });
const file = __filename + '.json';
const all = JSON.parse(fs.readFileSync(file, 'utf8'));
if (positionals[1] === 'list') console.log(JSON.stringify(all.filter(({ head }) => head === values.head)));
else {
  const url = 'https://example.com/pull/' + (all.length + 1);
  fs.writeFileSync(file, JSON.stringify([...all, { ...values, body: fs.readFileSync(0, 'utf8'), url, state: 'OPEN' }]));
  console.log(url);
}
`;

/** Gives the repository a bare remote and a stand-in for `gh`. Returns a function that lists the pull requests. */
export function withRemote(work) {
  work.sh('git init -q --bare ../remote.git && git remote add origin ../remote.git && git push -qu origin main');
  work.write('../bin/package.json', '{}');
  work.write('../bin/gh', GH, { mode: 0o755 });
  work.write('../bin/gh.json', '[]');
  work.env.PATH = `${work.path('../bin')}:${work.env.PATH}`;
  return () => JSON.parse(work.read('../bin/gh.json'));
}
