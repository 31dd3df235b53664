import { expect, test } from 'vitest';
import { graph } from '../../support/graphs.ts';
import { job } from '../../support/jobs.ts';

const GOOD = 'nodes:\n  - id: list\n    run: touch ran\n  - id: each\n    input: list\n    action: Study\n';

test.each([
  [`${GOOD}edges:\n  - each -> list\n`, 'job.yaml:8: there is a cycle: list -> each -> list'],
  [`${GOOD}edges:\n  - list -> eahc\n`, 'job.yaml:8: no node or output is named "eahc". Did you mean each?'],
  [`${GOOD}    forach: true\n`, 'job.yaml:7: there is no field "forach". Did you mean foreach?'],
  [`${GOOD}    fallback:\n      on_failure: retry_than_skip\n`, 'job.yaml:8: there is no fallback "retry_than_skip"'],
  [`${GOOD}    run: ls\n`, 'job.yaml:4: a node needs an action or a run, and not both'],
  [`${GOOD}    action: Other\n`, 'job.yaml:7: action is set twice'],
  [`${GOOD}    timeout: soon\n`, 'job.yaml:7: timeout: expected a length of time'],
  [`${GOOD}    tools: [raed]\n`, 'job.yaml:7: there is no tool "raed". Did you mean read?'],
  [`${GOOD}    schema: {type: text}\n`, 'job.yaml:7: this is no JSON Schema'],
  [`${GOOD}  - {id: list, run: ls}\n`, 'job.yaml:7: the name "list" is taken'],
  [`${GOOD}constraints:\n  - max_duraton: 2h\n`, 'job.yaml:8: did you mean max_duration?'],
  ['', 'job.yaml:1: expected fields such as task, goal'],
])('is refused before anything runs: %#', async (yaml, fault) => {
  const work = graph(yaml);
  await expect(job('graph', work)).rejects.toThrow(fault);
  expect(work.read('ran')).toBeUndefined();
});

test('an unknown model is refused before anything runs', async () => {
  const work = graph(`${GOOD}    model: nobody/x\n`);
  expect((await job('graph', work)).report).toMatchObject({
    cause: 'settings',
    reason: expect.stringContaining('job.yaml:4: '),
  });
  expect(work.read('ran')).toBeUndefined();
});

test('reads alike with a BOM, CRLF, capitals and anchors', async () => {
  const yaml =
    '\ufeffNodes:\r\n\r\n  - &a {ID: a, Run: echo 1}\r\n  - <<: *a\r\n    ID: b\r\n    Input: a\r\n    ForEach: yes\r\n';
  expect(JSON.parse((await job('graph', graph(yaml))).report.answer)).toEqual(['1']);
});
