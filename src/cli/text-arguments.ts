// A command that takes text which begins with a dash, such as a Markdown list or front matter, as an argument.
import { Command, type ParseOptionsResult } from 'commander';

/** Text that begins with a dash and that no flag could be: a flag's name has no blank and no third dash. */
const DASHED_TEXT = /^(?:---|-[^=]*\s)/;
/** Hides the dash from commander. No argument can hold a NUL. */
const SHIELD = '\0';

export class CommandWithText extends Command {
  override createCommand(name?: string): Command {
    return new CommandWithText(name);
  }

  override parseOptions(args: string[]): ParseOptionsResult {
    const takesValue = (flag: string | undefined): boolean =>
      this.options.some(({ long, required }) => required && long === flag);
    const { operands, unknown } = super.parseOptions(
      args.map((arg, index) => (DASHED_TEXT.test(arg) && !takesValue(args[index - 1]) ? SHIELD + arg : arg)),
    );
    const unshield = (arg: string): string => arg.replace(SHIELD, '');
    return { operands: operands.map(unshield), unknown: unknown.map(unshield) };
  }
}
