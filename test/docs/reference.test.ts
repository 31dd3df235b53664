import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { commands } from '../support/commands.ts';

const PAGES = [
  'README.md',
  'AGENTS.md',
  ...readdirSync('docs', { recursive: true }).map((name) => `docs/${name}`),
].filter((name) => name.endsWith('.md'));

test("each command's help ends with an example of that command", () => {
  const without = commands.filter(({ name, example }) => !example?.startsWith(name.replace('eval run', 'eval')));
  expect(without.map(({ name }) => name)).toEqual([]);
});

test('the reference of the commands is that of the code; "vitest -u" writes it anew', async () => {
  const COMMON = ['--json', '--detach', '--cluster', '--trust'];
  const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
  const sections = commands
    .filter(({ command }) => !command.commands.length)
    .map(({ name, command, flags, takesSettings, example }) => {
      const usage = command.registeredArguments.map((argument) => {
        const word = `${argument.name().toUpperCase()}${argument.variadic ? '...' : ''}`;
        return argument.required ? word : `[${word}]`;
      });
      const common = flags.filter(({ long }) => COMMON.includes(long)).map(({ long }) => `\`${long}\``);
      const takes = [...(takesSettings ? ['the settings'] : []), ...common].join(', ');
      const rows = flags
        .filter(({ long }) => !COMMON.includes(long))
        .map((flag) => {
          const meaning = command.createHelp().optionDescription(flag).replaceAll('"', '');
          return `- \`${flag.flags.replace(/[<>]/g, '')}\`: ${meaning}\n`;
        });
      const title = [name.replace('longrein ', ''), ...usage].join(' ');
      const text = `${sentence(command.description())}${takes && ` Takes ${takes}.`}`;
      return `## \`${title}\`\n\n${text} Example: \`${example}\`\n${rows.length ? `\n${rows.join('')}` : ''}`;
    });
  const [opening] = readFileSync('docs/reference/commands.md', 'utf8').split(/^(?=## )/m);
  await expect(opening + sections.join('\n')).toMatchFileSnapshot('../../docs/reference/commands.md');
});

test.each(PAGES)('every link of %s leads somewhere, and every flag of its commands exists', (page) => {
  const text = readFileSync(page, 'utf8');
  const anchorsOf = (file) =>
    [...readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const dead = [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, path, anchor]) => {
    const file = path ? join(dirname(page), path) : page;
    return !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor));
  });
  expect(dead.map(([link]) => link)).toEqual([]);

  const unknown = [...text.matchAll(/(?:^|`|&& )(longrein [a-z][^`#\n&]*)/gm)].flatMap(([, line]) => {
    const words = line
      .replace(/"[^"]*"|'[^']*'| -- .*/g, '')
      .replace(/^longrein eval (?!compare|add|run)/, 'longrein eval run ');
    const { command } = commands.findLast(({ name }) => `${words} `.startsWith(`${name} `));
    if (!command.parent) return [line];
    return (words.match(/--[\w-]+/g) ?? []).filter(
      (flag) => flag !== '--help' && !command.options.some(({ long }) => long === flag),
    );
  });
  expect(unknown).toEqual([]);
});
