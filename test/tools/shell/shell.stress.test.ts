// A job that writes hundreds of megabytes.
import { statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { bash, news, project } from '../../support/project.ts';

describe('job', () => {
  test('a job that prints for ever is ended at the quota, and the model is told', async () => {
    const work = project();
    const { requests, report } = await work.run([
      bash('echo $$ > pid; yes', { background: true }),
      bash('sleep 0.2; while kill -0 $(cat pid); do sleep 0.1; done; sleep 0.3'),
      'Done.',
    ]);
    expect(news(requests[2])).toMatch(/Job c1 .* has ended: killed because its output passed 256 MB/);
    expect(statSync(`${work.home}/runs/${report.id}/outputs/c1`).size).toBeLessThanOrEqual(256e6);
  });
});
