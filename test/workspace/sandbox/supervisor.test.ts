import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { createPipePool } from '../../../src/workspace/process/pipes.ts';
import { createSandboxLauncher, supervisorArguments } from '../../../src/workspace/sandbox/supervisor.ts';
import { project } from '../../support/project.ts';

test('a command keeps its exit code when the report of its end is late, as on a busy machine', async () => {
  const work = project({ script: 'until [ -e go ]; do sleep 0.02; done; exit 7' });
  const child = spawn('bash', supervisorArguments({ cpuSeconds: 60, processes: 100_000 }), { env: work.env });
  const launcher = await createSandboxLauncher({ name: 'bash', spawn: async () => ({ child }) });
  onTestFinished(launcher.close);
  const pipe = await createPipePool(work.base)({ data() {}, closed() {} });
  const shell = await launcher.launch({
    script: join(work.folder, 'script'),
    folder: work.folder,
    pipe,
    mark: ['M', '1'],
  });

  child.stdout.pause();
  work.write('go', '');
  await pipe.closed;
  await sleep(600);
  child.stdout.resume();
  expect((await shell.exited).end).toEqual({ how: 'exited', code: 7 });
});
