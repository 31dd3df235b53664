import { execFile } from 'node:child_process';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { calls, endpoint, runs, says } from '../support/endpoint.ts';
import { project } from '../support/project.ts';

// TEST_HARBOR names a Python that has Harbor. Without it, the adapter runs under stand-ins for Harbor's classes.
const { TEST_HARBOR } = process.env;

test.each([
  ['done', '', 4],
  ['paused', '--max-steps 1', 1],
])(
  'the adapter runs the built command, and hands on the totals of a run that is %s',
  async (outcome, flags, requests) => {
    const work = project();
    const server = await endpoint([
      runs('touch made'),
      calls('agent', { task: 'Help' }),
      says('Helped.'),
      says('Done.'),
    ]);
    const instruction = 'Make "it", $(touch not-this).';
    const env = {
      ...work.env,
      DEEPSEEK_API_KEY: 'dummy-key',
      PYTHONPATH: resolve('adapters/harbor'),
      HARBOR_STAND_IN: TEST_HARBOR ? '' : '1',
      PYTHONDONTWRITEBYTECODE: '1',
      LITELLM_LOCAL_MODEL_COST_MAP: 'True',
    };
    const args = [resolve('test/support/under_harbor.py'), work.base, instruction, `--base-url ${server.url} ${flags}`];
    const { stdout } = await promisify(execFile)(TEST_HARBOR ?? 'python3', args, { cwd: work.folder, env });

    expect(JSON.parse(stdout)).toMatchObject({
      n_input_tokens: 1000 * requests,
      n_cache_tokens: 600 * requests,
      n_output_tokens: 50 * requests,
      metadata: { outcome },
    });
    expect(server.requests[0].headers.authorization).toBe('Bearer dummy-key');
    expect(server.requests[0].body.messages.at(-1).content).toContain(instruction);
    expect(work.sh('ls')).toBe('made\n');
  },
);
