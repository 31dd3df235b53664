import { describe, expect, test } from 'vitest';
import { bash, news, project, steps } from '../support/project.ts';

describe('hints', () => {
  test.each([
    ['missing program', 'no-such-program', 'no-such-program: command not found'],
    ['compile', 'echo "let a = ;" > a.js; node a.js', 'SyntaxError'],
    ['test', `seq 9000; node -e "require('assert').equal(1, 2)"; seq 9000; exit 1`, 'AssertionError'],
    ['runtime', 'node -e "null.a"', 'TypeError'],
    ['network', 'echo "curl: (7) Failed to connect to localhost port 80"; exit 7', 'Failed to connect'],
    ['timeout', 'sleep 9', ''],
  ])('name a failure of the kind %s and its first error, once', async (kind, command, error) => {
    const failing = bash(command, { timeout: kind === 'timeout' ? 0.1 : 20 });
    const { requests } = await project().run(steps([failing, failing]));
    expect(news(requests[1])).toMatch(new RegExp(`<hints>\\nFailure of the kind "${kind}".*${error}`, 's'));
    expect(news(requests[2])).not.toContain('<hints>');
  });
});
