// Which answers of an agent are really errors, and when a usage limit in an error's data ends.
import { expect, test } from 'vitest';
import { faultInAnswer } from '../../../src/drivers/acp/failures.ts';
import { findResetTime } from '../../../src/drivers/acp/reset-time.ts';

const end = { stopReason: 'end_turn', hasFailed: false, isAtLimit: false, lastChunk: '' };

test.each([
  ['Error: 500 Internal Server Error', true],
  ['[API Error: got status 503]', true],
  ['5-hour limit reached ∙ resets 7pm', true],
  ['Credit balance is too low', true],
  ['Not logged in · Please run /login', true],
  ['Not logged in users now see the form.', false],
  ['Invalid API keys now give 401.', false],
  ['Error: the sum is wrong.\nVERDICT: reject', false],
])('%j is an error: %s', (answer, isError) => {
  expect(Boolean(faultInAnswer(answer, end))).toBe(isError);
});

test('an answer counts although the agent has announced a usage limit', () => {
  expect(faultInAnswer('I wrote 42.', { ...end, isAtLimit: true })).toBeUndefined();
});

test.each([
  [{ retryAfter: 30 }, 30_000],
  [{ retry_after: '30' }, 30_000],
  [{ retryDelay: '1.5s' }, 1500],
  [{ resetsAt: 4_000_000_000_000 }, 4_000_000_000_000],
])('the reset in %j', (data, time) => {
  expect(findResetTime(JSON.stringify(data), 0)).toBe(time);
});
