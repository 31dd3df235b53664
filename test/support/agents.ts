// Projects whose work is done by the fake agent.
import { readFileSync } from 'node:fs';
import { resume, start } from '../../src/index.ts';
import { project, USUAL_PERMISSION } from './project.ts';

const FAKE_AGENT = readFileSync(new URL('fake-agent.mjs', import.meta.url), 'utf8');

export const ANSWER_CHECK = 'test "$(cat answer)" = 42 || { echo "wrong-$(cat answer)"; exit 1; }';

/** `script` is the fake agent's. With `as`, it is on the PATH under the name of a known agent's program. */
export function agentProject(script, { files = {}, canLoad = false, as = '', permission = USUAL_PERMISSION } = {}) {
  const work = project({ answer: '0\n', '../bin/agent.mjs': FAKE_AGENT, ...files }, permission);
  const setScript = (next) => work.write('../bin/script.json', JSON.stringify(next));
  setScript(script);
  const agent = `node ${work.path('../bin/agent.mjs')} ${canLoad ? '--load ' : ''}${work.path('../bin/script.json')}`;
  if (as) {
    work.write(`../bin/${as}`, `#!/bin/sh\nexec ${agent}\n`, { mode: 0o755 });
    work.env.PATH += `:${work.path('../bin')}`;
  }
  const { folder, env } = work;
  const launch = (settings = {}) => start({ task: 'Write the answer.', folder, env, settings: { agent, ...settings } });
  return {
    ...work,
    agent,
    setScript,
    launch,
    run: async (settings = {}) => finish(await launch(settings)),
    resume: async (options = {}) => finish(await resume({ run: 'last', folder, env, ...options })),
  };
}

export async function finish(run) {
  const events = [];
  for await (const event of run.events()) events.push(event);
  const outputs = events.filter(({ type }) => type === 'tool.finished').map(({ text }) => text);
  return { ...(await run.report), events, outputs, run };
}
