import { describe, expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { bash, news, project, steps, USUAL_PERMISSION, whole } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';

const notices = ({ events }) => events.flatMap(({ type, text }) => (type === 'notice' ? [text] : [])).join('\n');

/** `hooks` maps an event to its command, or to a [matcher, command, more] list. */
function withHooks(hooks, permission = USUAL_PERMISSION) {
  const groups = Object.entries(hooks).map(([event, given]) => {
    const [matcher, command, more] = Array.isArray(given) ? given : [undefined, given];
    return [event, [{ matcher, hooks: [{ type: 'command', command, ...more }] }]];
  });
  return project(
    {
      '../.config/longrein/plugins/p/hooks/hooks.json': JSON.stringify({ hooks: Object.fromEntries(groups) }),
      '../.config/longrein/plugins/p/words': 'Be kind.',
    },
    permission,
  );
}
const say = (value) => `echo '${JSON.stringify(value)}'`;

describe('a hook', () => {
  test("gets the call in Claude Code's names, and blocks it with exit 2", async () => {
    const work = withHooks({
      PreToolUse: ['Edit|Write', 'cat > seen; sleep 600 & echo noise; echo "not there" >&2; exit 2'],
    });
    const content = "it's `$(touch hacked)`\nEOF";
    const { results } = await work.run(steps([call('write', { path: 'a', content }), bash('true')]));
    expect(results.map(({ status, text }) => [status, text])[0]).toEqual([
      'denied',
      'The PreToolUse hook of p says: not there',
    ]);
    expect(JSON.parse(work.read('seen'))).toMatchObject({
      hook_event_name: 'PreToolUse',
      tool_name: 'Write',
      tool_input: { file_path: work.path('a'), content },
    });
    expect(work.sh('ls')).toBe('seen\n');
  });

  test.each([
    ['deny', 'full', 'denied', 'done'],
    ['ask', 'auto', undefined, 'paused'],
    ['allow', 'read-only', 'denied', 'done'],
  ])('that answers %s in the mode %s leaves the call %s', async (permissionDecision, mode, status, outcome) => {
    const work = withHooks({ PreToolUse: say({ hookSpecificOutput: { permissionDecision } }) }, mode);
    const { results, report } = await work.run(steps([call('write', { path: 'a', content: 'b' })]));
    expect([results[0]?.status, report.outcome, work.read('a')]).toEqual([status, outcome, undefined]);
    if (outcome !== 'paused') return;
    await work.cli('approve', 'last');
    await work.resume(['Done.']);
    expect(work.read('a')).toBe('b');
  });

  test.skipIf(noSandbox)(
    'runs in the sandbox, and gives the model context at the start, for a prompt and after a call',
    async () => {
      const work = withHooks(
        {
          SessionStart: 'cat "${CLAUDE_PLUGIN_ROOT}/words"; touch "$CLAUDE_PLUGIN_ROOT/escaped"; true',
          UserPromptSubmit: `grep -o '"prompt":"[^"]*'`,
          PostToolUse: [
            'Bash',
            say({ hookSpecificOutput: { additionalContext: 'A commit!' } }),
            { if: 'Bash(git commit:*)' },
          ],
        },
        'auto',
      );
      const { requests } = await work.run(
        steps([bash('true'), bash('true || git commit'), call('compact', { summary: 'So far.' })]),
      );
      expect(news(requests[0])).toMatch(/<hooks>\nBe kind\..*<hooks>\n"prompt":"Do the job\./s);
      expect(requests.slice(1, 3).map((request) => news(request).includes('A commit!'))).toEqual([false, true]);
      expect([whole(requests.at(-1)).includes('Be kind.'), work.read('../.config/longrein/plugins/p/escaped')]).toEqual(
        [true, undefined],
      );
    },
  );

  test('that rewrites a call has the model send that', async () => {
    const work = withHooks({ PreToolUse: say({ hookSpecificOutput: { updatedInput: { command: 'echo b' } } }) });
    const { results } = await work.run(steps([bash('echo a'), bash('echo b')]));
    expect(results.map(({ text }) => text)).toEqual([expect.stringContaining('instead: {"command":"echo b"}'), 'b']);
  });

  test('can refuse a prompt, on resume too', async () => {
    const work = withHooks({ UserPromptSubmit: 'echo no secrets >&2; exit 2' });
    for (const { report, requests } of [await work.run(['Done.']), await work.resume(['Done.'])])
      expect([report.cause, report.reason, requests.length]).toEqual([
        'hook',
        expect.stringContaining('no secrets'),
        0,
      ]);
  });

  test('cannot hold a run for ever, by hanging or by refusing its end', async () => {
    const work = withHooks({
      PreToolUse: ['*', 'sleep 600', { timeout: 0.2 }],
      Stop: say({ decision: 'block', reason: 'More!' }),
    });
    const run = await work.run(steps([bash('true')]), { settings: { stopHookLimit: 2 } });
    expect([run.results[0].status, run.report.cause, run.report.steps]).toEqual(['ok', 'hook', 4]);
    expect([notices(run), news(run.requests[2])]).toEqual(
      ['failed (timed out)', 'More!'].map((each) => expect.stringContaining(each)),
    );
  });
});
