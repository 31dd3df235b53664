// A user with caches and settings of their own, whose commands run in the sandbox.
import { mkdtempSync, realpathSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { removeFolder } from '../../src/workspace/files/folders.ts';
import { bash, project, steps } from './project.ts';

const EXECUTABLE = { mode: 0o755 };

/** A user whose home folder is not under /tmp, which the sandbox replaces. */
export function user(files = {}, { hasOverlays = true } = {}) {
  const work = project({}, 'auto');
  const home = realpathSync(mkdtempSync('/var/tmp/longrein-test-'));
  onTestFinished(() => removeFolder(home));
  Object.assign(work.env, { HOME: home, PATH: `${home}/bin:${work.env.PATH}` });
  for (const [name, text] of Object.entries(files)) work.write(`${home}/${name}`, text, EXECUTABLE);
  if (!hasOverlays) work.write(`${home}/bin/nsenter`, '#!/bin/sh\nexit 1\n', EXECUTABLE);
  async function outputs(commands, settings = {}) {
    const calls = commands.map((each) => (typeof each === 'string' ? bash(each) : each));
    return (await work.run(steps(calls), { settings })).results.map(({ text }) => text);
  }
  return { ...work, home, outputs };
}
