// The reference pages of commands and settings are generated from the code.
import { expect, test } from 'vitest';
import { flagOf } from '../../src/settings/settings.ts';
import { commands, settings } from '../support/commands.ts';
import { expectPage, readPage } from './pages.ts';

test("each command's help ends with an example of that command", () => {
  const without = commands.filter(({ name, example }) => !example?.startsWith(name.replace(/(eval|queue) run/, '$1')));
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
  const [opening] = readPage('docs/reference/commands.md').split(/^(?=## )/m);
  await expectPage('docs/reference/commands.md', opening + sections.join('\n'));
});

test('the table of settings is that of the code; "vitest -u" writes it anew', async () => {
  const rows = Object.entries(settings).map(([name, field]) => {
    const options = (field.items ?? field).enum;
    const choices = options ? `: ${options.map((choice) => `\`${choice}\``).join(', ')}` : '';
    const flag = [flagOf(name), field.placeholder].filter(Boolean).join(' ');
    return `| \`${name}\` | \`${flag}\` | ${field.default ?? ''} | ${field.description}${choices} |\n`;
  });
  const [opening] = readPage('docs/reference/settings.md').split(/^(?=\| Setting \|)/m);
  const header = '| Setting | Flag | Default | Meaning |\n|---|---|---|---|\n';
  await expectPage('docs/reference/settings.md', opening + header + rows.join(''));
});
