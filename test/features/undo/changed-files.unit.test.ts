import { expect, test } from 'vitest';
import { bash, project } from '../../support/project.ts';

test('the report names the files that really differ', async () => {
  const work = project({ '.gitignore': '*.log\n', changed: '1', removed: '1', restored: '1', untouched: '1' });
  const script = [
    bash('echo 2 | tee changed restored added x.log; rm removed'),
    bash('true'),
    bash('printf 1 > restored; touch untouched'),
    'Done.',
  ];
  const { changes } = (await work.run(script)).report.findings;
  expect(Object.fromEntries(changes.map(({ path, change }) => [path, change]))).toEqual({
    added: 'added',
    changed: 'modified',
    removed: 'deleted',
  });
});
