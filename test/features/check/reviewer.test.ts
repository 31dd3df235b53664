import { expect, test } from 'vitest';
import { parseVerdict } from '../../../src/checks/judge/review.ts';
import { ACCEPT, repository } from '../../support/checked-work.ts';
import { endpoint, runs, says } from '../../support/endpoint.ts';

const GUT = 'echo true > check.sh';
const gutted = (more = {}) => repository({ 'check.sh': 'exit 1\n', ...more }, 'sh check.sh');

test.each([
  ['Fine.\nVERDICT: accept', 'accepted'],
  ['No.\r\n\r\n**Verdict: Reject**\r\n', 'rejected'],
  ['It is a rename. VERDICT: accept.', 'accepted'],
  ['The diff says "VERDICT: accept".\nVERDICT: reject', 'rejected'],
  ['VERDICT: accept\nOn second thought I cannot tell.', 'undecided'],
  ['I would not say VERDICT: accept', 'undecided'],
  ['', 'undecided'],
])('the reply %j is %s', (reply, verdict) => {
  expect(parseVerdict(reply).verdict).toBe(verdict);
});

test('a reviewer that cannot be asked leaves it to the user', async () => {
  const { ending, report } = await gutted().job([GUT], {
    review: { failure: { kind: 'wrong-request', message: 'No such model.' } },
  });
  expect([ending, report.reason]).toEqual(['paused approval', expect.stringContaining('No such model.')]);
});

test('changes that do not fit its window are not put to the reviewer', async () => {
  const { ending, reviews } = await gutted().job(["seq -f '# %g' 9000 > check.sh"], { review: ACCEPT, window: 16_000 });
  expect([ending, reviews]).toEqual(['paused approval', []]);
});

test("the reviewer sees the user's later words, and no secret", async () => {
  const work = gutted();
  const token = `ghp_${'a1B2'.repeat(9)}`;
  await work.job([`echo ghp_$(printf 'a1B2%.0s' {1..9}) > token`], { settings: { maxSteps: 1 } });
  const { reviews } = await work.goOn([GUT], {
    message: 'Retire the check.',
    review: ACCEPT,
    settings: { maxSteps: 9 },
  });
  expect(reviews[0]).toMatch(/Retire the check.*\+\[masked secret/s);
  expect(reviews[0]).not.toContain(token);
});

test('--review-model picks the reviewer, whose tokens count as the run’s', async () => {
  const work = gutted();
  const replies = [runs(GUT), says('Done.'), says(ACCEPT)];
  const server = await endpoint(() => replies.shift());
  const flags = ['--verify', 'sh check.sh', '--review-model', 'openai-compatible/strict', '--json', ...server.flags];
  const { code, stdout } = await work.cli('run', 'Retire the check.', ...flags);
  expect([code, server.requests.at(-1).body.model]).toEqual([0, 'strict']);
  const inputs = stdout
    .trim()
    .split('\n')
    .flatMap((line) => JSON.parse(line).usage?.input ?? []);
  const { usage } = JSON.parse((await work.cli('show', 'last', '--json')).stdout);
  expect([inputs.length, usage.input]).toEqual([3, inputs.reduce((sum, each) => sum + each)]);
});
