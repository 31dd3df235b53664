// Completion for shells. Their scripts only ask `longrein complete`, so they need no updating.

import type { Command } from 'commander';
import { createAppContext } from '../app.ts';
import { runsOfFolder } from '../runs/runs.ts';
import { print } from './output.ts';

export const SCRIPTS: Record<string, string> = {
  bash: `_longrein() { COMPREPLY=($(longrein complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)); }
complete -o default -F _longrein longrein`,
  zsh: `_longrein() {
  local -a found=(\${(f)"$(longrein complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _longrein longrein`,
  fish: `complete -c longrein -a '(set -l word (commandline -ct); longrein complete -- (commandline -opc)[2..] "$word" 2>/dev/null)'`,
};

/** The last of `words` is the one that is being typed. */
export async function complete(program: Command, words: string[]): Promise<void> {
  const typed = words.at(-1) ?? '';
  const found = (await candidates(program, words.slice(0, -1), typed)).filter((each) => each.startsWith(typed));
  if (found.length) print(found.join('\n'));
}

async function candidates(command: Command, before: string[], typed: string): Promise<readonly string[]> {
  const help = command.createHelp();
  const inner = command.commands.find((each) => each.name() === before[0]);
  if (inner) return candidates(inner, before.slice(1), typed);
  const usual = before.length > 0 && command.name() === 'eval' && command.commands[0];
  if (usual) return candidates(usual, before, typed);
  const takesValue = (word: string | undefined) =>
    command.options.find(({ long, required }) => required && long === word);

  const option = takesValue(before.at(-1));
  if (option)
    return option.argChoices ?? /: ((?:[\w-]+, )+[\w-]+)(?: \(|;|$)/.exec(option.description)?.[1]?.split(', ') ?? [];
  if (typed.startsWith('-')) return help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  if (command.commands.length) return help.visibleCommands(command).map((each) => each.name());

  const given = before.filter((word, index) => !word.startsWith('-') && !takesValue(before[index - 1]));
  const argument = command.registeredArguments[given.length];
  if (argument?.name() !== 'run') return argument?.argChoices ?? [];
  const app = createAppContext();
  const runs = typed ? await app.journal.list() : await runsOfFolder(app);
  return ['last', ...runs.slice(0, 50).map(({ id }) => id)];
}
