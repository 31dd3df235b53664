import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { calls, endpoint, runs, says } from '../support/endpoint.ts';
import { project } from '../support/project.ts';

test("the adapter starts the package's own command", () => {
  const { bin } = JSON.parse(readFileSync('package.json', 'utf8'));
  expect(readFileSync('adapters/harbor/longrein_agent.py', 'utf8')).toContain(`ENTRY = "${bin.longrein}"`);
});

// TEST_HARBOR names a Python that has Harbor.
test.skipIf(!process.env.TEST_HARBOR).each([
  ['done', '', 4],
  ['paused', '--max-steps 1', 1],
])('Harbor takes the trajectory and the totals of a run that is %s', async (outcome, flags, requests) => {
  const work = project();
  const server = await endpoint([runs('touch made'), calls('agent', { task: 'Help' }), says('Helped.'), says('Done.')]);
  const instruction = 'Make "it", $(touch not-this).';
  const env = {
    ...work.env,
    DEEPSEEK_API_KEY: 'dummy-key',
    PYTHONPATH: resolve('adapters/harbor'),
    PYTHONDONTWRITEBYTECODE: '1',
    LITELLM_LOCAL_MODEL_COST_MAP: 'True',
  };
  const args = [resolve('test/support/under_harbor.py'), work.base, instruction, `--base-url ${server.url} ${flags}`];
  const { stdout } = await promisify(execFile)(process.env.TEST_HARBOR, args, { cwd: work.folder, env });

  expect(JSON.parse(stdout)).toMatchObject({
    n_input_tokens: 1000 * requests,
    n_cache_tokens: 600 * requests,
    n_output_tokens: 50 * requests,
    metadata: { outcome },
  });
  expect(server.requests[0].headers.authorization).toBe('Bearer dummy-key');
  expect(server.requests[0].body.messages.at(-1).content).toContain(instruction);
  expect(work.sh('ls')).toBe('made\n');
});
