// The whole command line as data, with `longrein` itself first.

import { BUILTINS } from '../../src/builtins.ts';
import { createProgram } from '../../src/cli/program.ts';
import { jsonSchema } from '../../src/core/tool.ts';
import { settingsSchema } from '../../src/runtime/features.ts';
import { flagOf } from '../../src/settings/settings.ts';

export const settings = jsonSchema(settingsSchema(BUILTINS)).properties;
const SETTINGS = Object.keys(settings).map(flagOf);

function from(command, name) {
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  const shown = command.options.filter(({ hidden }) => !hidden);
  const takesSettings = SETTINGS.every((flag) => shown.some(({ long }) => long === flag));
  const flags = shown.filter(({ long }) => !takesSettings || !SETTINGS.includes(long));
  const example = /Examples?:\n {2}(.*)/.exec(help)?.[1];
  const visible = command.createHelp().visibleCommands(command);
  const below = command.commands.filter((each) => visible.includes(each));
  return [
    { name, command, flags, takesSettings, example },
    ...below.flatMap((each) => from(each, `${name} ${each.name()}`)),
  ];
}

export const commands = from(await createProgram(), 'longrein');
