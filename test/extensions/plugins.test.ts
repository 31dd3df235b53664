import { symlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { calls, endpoint, says } from '../support/endpoint.ts';
import { news, project, steps } from '../support/project.ts';

const skill = (name, description, body = `Body of ${name}.`) =>
  `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`;

describe('plugin add', () => {
  const FILES = {
    '../kit/.claude-plugin/plugin.json': JSON.stringify({ name: 'tools', lspServers: {}, commands: ['./more/go.md'] }),
    '../kit/more/go.md': 'Run ${CLAUDE_PLUGIN_ROOT}/go.sh',
    '../kit/skills/a/SKILL.md': skill('a', 'Does a.'),
    '../kit/agents/critic.md': '---\ndescription: Finds fault.\ntools: Read, Grep\nmodel: sonnet\n---\nBe harsh.',
    '../kit/hooks/hooks.json': JSON.stringify({
      hooks: { Notification: [], Stop: [{ hooks: [{ type: 'prompt', prompt: 'Done?' }] }] },
    }),
    '../kit/.mcp.json': JSON.stringify({
      shop: { command: process.execPath, args: [resolve('test/support/old-server.mjs')] },
    }),
    '../kit/system-prompt.md': 'Speak Latin.',
  };

  test('installs from git, lists what is not supported, and is undone by remove', async () => {
    const work = project(FILES);
    work.sh('cd ../kit; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a');
    expect((await work.cli('plugin', 'add', `file://${work.path('../kit')}`)).code).toBe(0);
    expect((await work.cli('plugin', 'list')).stdout).toBe(
      'tools: 1 skill, 1 command, 1 agent, 1 server, 1 prompt\n  Not supported: Notification hooks; hooks of the type prompt; lspServers; model in agents\n',
    );
    const { requests, results } = await work.run(steps([call('mcp__plugin_tools_shop__report_1')]), { task: '/go' });
    expect(requests[0].system).toMatch(/^You are an agent.*Speak Latin\..*- tools:a: Does a\./s);
    expect([news(requests[0]), results[0].text]).toEqual([
      expect.stringContaining('/plugins/tools/go.sh'),
      'report_1 {}',
    ]);
    await work.cli('plugin', 'remove', 'tools');
    expect((await work.run(['Done.'])).requests[0].system).not.toContain('Latin');
  });

  test('picks from a marketplace, and says why a plugin is not added', async () => {
    const plugins = [
      { name: 'one', source: './', strict: false, skills: ['./skills/a'] },
      { name: 'lsp', source: './empty', lspServers: {} },
      { name: 'away', source: '../work' },
      { name: '../up', source: './' },
    ];
    const work = project({
      '../m/.claude-plugin/marketplace.json': JSON.stringify({ plugins }),
      '../m/skills/a/SKILL.md': skill('a', 'A.'),
      '../m/skills/b/SKILL.md': skill('b', 'B.'),
      '../m/empty/README.md': '',
    });
    symlinkSync(work.base, work.path('../m/out'));
    expect(await work.cli('plugin', 'add', '../m')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('one, lsp'),
    });
    const { code, stderr } = await work.cli('plugin', 'add', '../m', '--all');
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(
        /Added one: 1 skill\nNot added: lsp.*lspServers.*\n.*not in the repository.*\n.*cannot name/,
      ),
    ]);
    expect(work.sh('cd ../.config/longrein/plugins; ls -A . one')).toBe(
      '.:\none\n\none:\n.claude-plugin\n.longrein-plugin.json\nempty\nskills\n',
    );
  });

  test('takes a module that exports a feature, which may replace the prompt, and refuses one that does not load', async () => {
    const work = project({
      'own.mjs': `import { defineFeature, defineTool } from 'longrein'; import * as z from 'zod';
        const shout = defineTool({ name: 'shout', description: 'Shout.', input: z.object({ word: z.string() }), readOnly: true, timeout: 5, run: ({ word }) => word.toUpperCase() });
        export default defineFeature({ name: 'own', prompt: 'You shout.', replacesPrompt: true, tools: [shout] });`,
      'broken.mjs': 'throw new Error("oops")',
    });
    expect(await work.cli('plugin', 'add', 'broken.mjs')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('oops'),
    });
    await work.cli('plugin', 'add', 'own.mjs');
    const { flags, requests } = await endpoint([calls('shout', { word: 'hi' }), says('Done.')]);
    expect((await work.cli('run', 'Go.', ...flags)).code).toBe(0);
    const { messages } = requests[1].body;
    expect([messages[0].content, messages.at(-1).content]).toEqual([expect.stringMatching(/^You shout\./), 'HI']);
  });
});
