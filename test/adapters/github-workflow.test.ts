// The example workflow's install, with the real npm and a small package that, like Longrein, is built by a development
// dependency.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import YAML from 'yaml';
import { project } from '../support/project.ts';

const SOURCE = {
  '../source/package.json': JSON.stringify({
    name: 'longrein',
    version: '1.0.0',
    bin: { longrein: 'dist/main.js' },
    files: ['dist'],
    scripts: { prepare: `node -e "require('builder')"` },
    devDependencies: { builder: 'file:builder' },
  }),
  '../source/main.js': '#!/usr/bin/env node\nconsole.log("built");\n',
  '../source/builder/package.json': '{"name": "builder", "version": "1.0.0"}',
  '../source/builder/index.js': 'require("fs").cpSync("main.js", "dist/main.js");',
};

test('the workflow installs a working command from a git URL', { timeout: 300_000 }, () => {
  const { steps } = YAML.parse(readFileSync('examples/github/longrein.yml', 'utf8')).jobs.solve;
  const work = project(SOURCE);
  work.sh(
    'cd ../source && git init -q && git add . && git -c user.name=n -c user.email=n@example.com commit -qm source',
  );
  const env = {
    ...work.env,
    PATH: `${work.base}/global/bin:${process.env.PATH}`,
    PACKAGE: `git+file://${work.base}/source`,
    RUNNER_TEMP: work.base,
    npm_config_prefix: `${work.base}/global`,
    npm_config_offline: 'true',
    npm_config_audit: 'false',
    npm_config_update_notifier: 'false',
  };
  const { run } = steps.find(({ name }) => name === 'Install Longrein');
  execFileSync('bash', ['-ec', run], { cwd: work.folder, env, stdio: 'pipe' });
  expect([work.sh(`${work.base}/global/bin/longrein`), work.sh('ls -A')]).toEqual(['built\n', '']);
});
