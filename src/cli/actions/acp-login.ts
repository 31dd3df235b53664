// `acp --login`: asks in the terminal for the model and the key that an editor's sessions will use.

import { createAppContext } from '../../app.ts';
import { loadAppSettings } from '../../runtime/load-settings.ts';
import { chooseModel } from '../../tui/choose-model.ts';
import { createScreen } from '../../tui/screen.ts';
import { UsageError } from '../../util/errors.ts';
import { type Flags, settingsFromFlags } from '../flags.ts';
import { exitSoon, printStderr } from '../output.ts';

const DRAIN_INPUT_MS = 200;

export async function acpLoginCommand(flags: Flags): Promise<void> {
  if (!process.stdin.isTTY || !process.stdout.isTTY)
    throw new UsageError("--login needs a terminal. Or set the key's variable in the editor's entry for Longrein.");
  // The stored keys are left out, so that a key that has expired is asked for again.
  const app = createAppContext({ env: process.env });
  const { settings } = await loadAppSettings(app, { settings: settingsFromFlags(flags), trust: flags.trust });
  const screen = createScreen();
  screen.tui.start();
  // With no model in the settings, the choice is saved.
  const choice = await chooseModel(screen, { ...settings, model: undefined }, app, { keepsKey: true }).finally(
    async () => {
      await screen.tui.terminal.drainInput(DRAIN_INPUT_MS).catch(() => {});
      screen.tui.stop();
    },
  );
  if (!choice) throw new UsageError('No model was chosen.');
  printStderr(`Your editor can now use ${choice.model}.`);
  exitSoon();
}
