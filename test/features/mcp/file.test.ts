import { describe, expect, test } from 'vitest';
import { SHOP, use } from '../../support/mcp.ts';
import { project, steps } from '../../support/project.ts';

describe('.mcp.json', () => {
  const reports = async (work, options = {}) =>
    (await work.run(steps([use('mcp__shop__report_1')]), options)).results[0].status;

  test('needs trust, again once it has changed', async () => {
    const work = project({ '.mcp.json': JSON.stringify({ shop: SHOP }) });
    expect([await reports(work), work.read('log'), (await work.cli('show', 'last')).stdout]).toEqual([
      'invalid',
      undefined,
      expect.stringContaining('pass --trust'),
    ]);
    expect([await reports(work, { trust: true }), await reports(work)]).toEqual(['ok', 'ok']);
    work.write('.mcp.json', JSON.stringify({ shop: { ...SHOP, env: { A: 1 } } }));
    expect(await reports(work)).toBe('invalid');
  });

  test('is read with a BOM, CRLF, comments and a trailing comma, and a wrong entry is named by its line', async () => {
    const work = project({
      '.mcp.json': `\ufeff{\r\n// ours\r\n"mcpServers": {\r\n"bad": {"args": "x"},\r\n"shop": ${JSON.stringify(SHOP)},\r\n}}`,
    });
    const { stdout, stderr } = await work.cli('mcp', 'list', '--trust');
    expect([stdout, stderr]).toEqual([
      expect.stringMatching(/^shop +stdio/),
      expect.stringMatching(/\.mcp\.json:4: the server bad is left out: args/),
    ]);
    work.write('.mcp.json', '{\n"a": {"command": "b"}\n"c": 1}');
    expect((await work.cli('mcp', 'list')).stderr).toContain('.mcp.json:3: not JSON: comma expected');
  });

  test('is changed by add, import and remove, which keep comments and trust nothing but what was typed', async () => {
    const work = project({
      'config.toml':
        'model = "m"\n[mcp_servers.docs]\nurl = "https://docs.example/mcp"\nbearer_token_env_var = "DOCS"\n',
    });
    await work.cli('mcp', 'add', 'shop', '-e', 'A=b=c', '--', SHOP.command, ...SHOP.args, '--flag');
    await work.cli('mcp', 'import', 'config.toml');
    expect(JSON.parse(work.read('.mcp.json')).mcpServers).toEqual({
      shop: { command: SHOP.command, args: [...SHOP.args, '--flag'], env: { A: 'b=c' } },
      docs: { url: 'https://docs.example/mcp', headers: { Authorization: 'Bearer ${DOCS}' } },
    });
    await work.cli('mcp', 'remove', 'docs');
    expect([await reports(work), (await work.cli('mcp', 'remove', 'docs')).code]).toEqual(['ok', 2]);

    work.write('.mcp.json', '// theirs\n{"other": {"command": "x"}}');
    await work.cli('mcp', 'add', 'shop', SHOP.command, ...SHOP.args);
    expect([await reports(work), work.read('.mcp.json')]).toEqual([
      'invalid',
      expect.stringMatching(/^\/\/ theirs.*"other".*"shop"/s),
    ]);
  });
});
