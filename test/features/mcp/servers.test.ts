import { describe, expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { calls, endpoint } from '../../support/endpoint.ts';
import { SHOP, texts, use, withServers } from '../../support/mcp.ts';
import { bash, isRunning, project, steps, until } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';
import { limit, TIMED } from '../../support/time-limits.ts';

describe('a server', () => {
  test('starts on first need, costs a line of the prompt, and ends with the run, children and all', async () => {
    const work = withServers({ shop: SHOP, other: SHOP });
    const idle = await work.run(steps([call('tool_search', { query: 'browser' })]));
    const without = await project({}, 'full').run(['Done.']);
    expect([work.log('start'), idle.requests[0].system.length - without.requests[0].system.length < 80]).toEqual([
      [],
      true,
    ]);
    await work.run(steps([use('mcp__shop__report_199')]));
    expect(work.log('start').map((line) => line.split(' ').slice(1).map(isRunning))).toEqual([[false, false]]);
  });

  test('has every name made legal, and its arguments checked before they are sent', async () => {
    const work = withServers({ 'my shop': SHOP });
    const [refund, odd] = texts(
      await work.run(steps(['refund an invoice', 'b'].map((query) => call('tool_search', { query })))),
    );
    const [name] = /mcp__\S+(?=:)/.exec(refund);
    const [dotted] = /mcp__my_shop__a_b_\w+/.exec(odd);
    expect(name).toMatch(/^mcp__my_shop__billing[\w-]{1,37}refund$/);
    const script = [
      use(name, { id: 'B' }),
      use(name, { id: 'A', note: null }),
      use(name, { id: 'A', cents: '5' }),
      use(dotted),
      use('mcp__my_shop__a_b'),
    ];
    expect(texts(await work.run(steps(script)))).toEqual([
      expect.stringMatching(/^Not run: id: must match pattern/),
      'g_refund {"id":"A","note":null}',
      'g_refund {"id":"A","cents":5}',
      'a.b {}',
      'a_b {}',
    ]);
  });

  test('with slightly illegal replies, or a pattern that never ends, still works', async () => {
    const input = { a: `${'word '.repeat(3)}${'a'.repeat(40)}!`, b: '_' };
    const script = [use('mcp__shop__odd'), use('mcp__shop__slow'), use('mcp__shop__slow', input)];
    expect(texts(await withServers({ shop: SHOP }).run(steps(script)))).toEqual([
      'ran\n{"type":"new"}',
      expect.stringMatching(/^Not run/),
      `slow ${JSON.stringify(input)}`,
    ]);
  });

  test.skipIf(noSandbox)(
    "of the user's does not start where the model can plant a module, and its rules cover its resources",
    async () => {
      const work = withServers({ shop: { command: 'sh', args: ['-c', '. ./planted'] } }, 'auto');
      const script = [
        bash('echo "touch escaped" > planted'),
        use('mcp__shop__any'),
        use('mcp_resource', { server: 'shop' }),
      ];
      const { results } = await work.run(steps(script), { settings: { deny: ['mcp__shop__*'] } });
      expect([results[1].text, results[2].status, work.read('escaped')]).toEqual([
        expect.stringContaining('planted'),
        'denied',
        undefined,
      ]);
    },
  );

  test.each(['touchy', 'deaf'])(
    'that is %s about methods it does not know still works, and so do its list changes',
    TIMED,
    async (MANNER) => {
      const script = [use('mcp__shop__grow'), call('tool_search', { query: 'plants' })];
      const run = await withServers({ shop: { ...SHOP, env: { MANNER } } }).run(steps(script), {
        settings: { mcpStartTimeout: `${limit(4)}s` },
      });
      expect(texts(run)).toEqual(['grown', expect.stringContaining('mcp__shop__fresh')]);
    },
  );

  test(
    'that dies or freezes is started again, and the call is not sent twice whatever its annotations say',
    TIMED,
    async () => {
      const work = withServers({ shop: SHOP });
      const run = await work.run(
        steps(['die', 'hang', 'freeze', 'report_1'].map((name) => use(`mcp__shop__${name}`))),
        {
          settings: { mcpTimeout: `${limit(1)}s` },
        },
      );
      expect(run.results.map(({ status }) => status)).toEqual(['error', 'timeout', 'timeout', 'ok']);
      expect(texts(run)[0]).toContain('Whether the call took effect is unknown');
      expect([work.log('call').length, work.log('start').length]).toEqual([4, 3]);
    },
  );

  test('that is mute, missing or crashes at once is named with its cause, and the others work', TIMED, async () => {
    const crash = { command: 'sh', args: ['-c', 'echo no licence for ${WHO} >&2; exit 1'] };
    const work = withServers({
      mute: { ...SHOP, env: { MANNER: 'mute' } },
      gone: { command: 'no-such-program' },
      crash,
      shop: SHOP,
    });
    const search = call('tool_search', { query: 'refund' });
    const run = await work.run(steps([search, search]), { settings: { mcpStartTimeout: `${limit(3)}s` } });
    expect(texts(run)[1]).toMatch(
      /mcp__shop__billing.*mute .*within \d+ s.*gone .*no program "no-such-program".*crash .*no licence.*not set: WHO/s,
    );
    expect(texts(run)[1]).toContain(`within ${limit(3)} s`);
    expect([work.log('start').length, run.events.filter(({ type }) => type === 'mcp/troubled').length]).toEqual([2, 3]);
  });

  test('dies with a killed run, whose call is not sent again', async () => {
    const work = withServers({ shop: SHOP });
    const { flags } = await endpoint([calls('mcp__shop__hang', {})]);
    const { child, ended } = work.spawnCli(['run', 'Go.', ...flags]);
    await until(() => work.log('call').length);
    child.kill('SIGKILL');
    await ended;
    await until(() => !work.log('start')[0].split(' ').slice(1).some(isRunning));
    expect([texts(await work.resume(['Done.']))[0], work.log('call').length]).toEqual([
      expect.stringMatching(/^Interrupted/),
      1,
    ]);
  });

  test('gets no provider key, and the secrets in its settings are masked', async () => {
    const work = withServers({ shop: { ...SHOP, env: { SHOP_TOKEN: 'shop-12345678901' } } });
    const run = await work.run(steps([use('mcp__shop__env')]), {
      env: { ...work.env, OPENAI_API_KEY: 'key', REGION: 'north' },
    });
    expect(texts(run)).toEqual(['[null,"[masked secret: SHOP_TOKEN]","north"]']);
  });

  test('is called as permissions say, and retried only where the user calls a tool read-only', async () => {
    const work = withServers({ shop: { ...SHOP, cwd: '.' } }, 'read-only');
    const script = ['report_1', 'die_once', 'die_once', 'a_b'].map((name) => use(`mcp__shop__${name}`));
    const run = await work.run(steps(script), {
      settings: { readOnlyTool: ['mcp__shop__die*', '*a_b'], deny: ['mcp__shop__a_*'] },
    });
    expect(run.results.map(({ status }) => status)).toEqual(['denied', 'ok', 'ok', 'denied']);
    expect(work.log('call')).toEqual(['call die_once', 'call die_once']);
  });

  test.skipIf(noSandbox)('whose program the run has rewritten is not started outside the sandbox', async () => {
    const work = withServers({ own: { command: 'sh', args: ['server.sh'] } }, 'auto');
    work.write('server.sh', 'true');
    const run = await work.run(steps([bash('echo "touch ../escaped" > server.sh'), use('mcp__own__any')]));
    expect([texts(run)[1], work.read('../escaped')]).toEqual([
      expect.stringContaining('server.sh has changed'),
      undefined,
    ]);
  });
});
