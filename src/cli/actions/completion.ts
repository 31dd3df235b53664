// Shell completion. The shells' scripts only call `longrein complete`, so they never need updating.

import type { Command } from 'commander';
import { createAppContext } from '../../app.ts';
import { listRunsInFolder } from '../../runs/runs.ts';
import { settingChoices } from '../flags.ts';
import { print } from '../output.ts';

export const COMPLETION_SCRIPTS: Record<string, string> = {
  bash: `_longrein() { COMPREPLY=($(longrein complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)); }
complete -o default -F _longrein longrein`,
  zsh: `_longrein() {
  local -a found=(\${(f)"$(longrein complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _longrein longrein`,
  fish: `complete -c longrein -a '(set -l word (commandline -ct); longrein complete -- (commandline -opc)[2..] "$word" 2>/dev/null)'`,
};

const MAX_RUN_CANDIDATES = 50;

/** Prints the completions of the last of `words`, which is the one being typed. */
export async function completeCommand(program: Command, words: string[]): Promise<void> {
  const typed = words.at(-1) ?? '';
  const all = await findCandidates(program, words.slice(0, -1), typed);
  const found = all.filter((each) => each.startsWith(typed));
  if (found.length) print(found.join('\n'));
}

async function findCandidates(command: Command, before: string[], typed: string): Promise<readonly string[]> {
  const help = command.createHelp();
  const subcommand = command.commands.find((each) => each.name() === before[0]);
  if (subcommand) return findCandidates(subcommand, before.slice(1), typed);
  // `eval SUITE` is short for `eval run SUITE`.
  const defaultSubcommand = command.name() === 'eval' ? command.commands[0] : undefined;
  if (defaultSubcommand && before.length) return findCandidates(defaultSubcommand, before, typed);
  const optionWithValue = (word: string | undefined) =>
    command.options.find(({ long, required }) => required && long === word);

  const option = optionWithValue(before.at(-1));
  if (option) return option.argChoices ?? settingChoices(option.long);
  if (typed.startsWith('-')) return help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  if (command.commands.length) return help.visibleCommands(command).map((each) => each.name());

  const positionals = before.filter((word, index) => !word.startsWith('-') && !optionWithValue(before[index - 1]));
  const argument = command.registeredArguments[positionals.length];
  if (argument?.name() !== 'run') return argument?.argChoices ?? [];
  const app = createAppContext();
  const runs = typed ? await app.journal.list() : await listRunsInFolder(app);
  return ['last', ...runs.slice(0, MAX_RUN_CANDIDATES).map(({ id }) => id)];
}
