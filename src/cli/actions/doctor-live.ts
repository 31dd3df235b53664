// `doctor --live`: proves a model end to end, and prints a table that can be pasted into a bug report.

import { createAppContext } from '../../app.ts';
import { modelFromKeys, modelsFromKeys } from '../../models/endpoint.ts';
import type { AppContext } from '../../runtime/contracts.ts';
import { loadAppSettings } from '../../runtime/load-settings.ts';
import { defaultNoteStyle, openModelFromSettings } from '../../runtime/models.ts';
import type { RunSettings } from '../../settings/settings.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { formatTable } from '../../util/text.ts';
import { version } from '../../util/version.ts';
import { type Flags, settingsFromFlags } from '../flags.ts';
import { findingsOf, type LiveFinding } from '../live-check/findings.ts';
import { runLive } from '../live-check/live-run.ts';
import { print, printJson } from '../output.ts';

export async function liveDoctorCommand(flags: Flags & { all?: boolean }): Promise<void> {
  const app = createAppContext();
  const { settings } = await loadAppSettings(app, { settings: settingsFromFlags(flags), trust: flags.trust });

  for (const each of flags.all ? settingsForEachKey(settings, app) : [settings]) {
    const model = each.model ?? modelFromKeys(app.env).id;
    if (!flags.json) print(`${model}, with Longrein ${version} and Node ${process.version} on ${process.platform}`);
    const findings = await checkModel({ ...each, model }, app);
    const masked = findings.map((finding) => ({ ...finding, text: app.masker.all(finding.text) }));
    if (flags.json) for (const finding of masked) printJson({ model, ...finding });
    else print(`${formatTable(masked.map(({ status, subject, text }) => [status, subject, text]))}\n`);
    if (findings.some(({ status }) => status === 'fail')) process.exitCode = 1;
  }
}

/** The address, window and prices in the settings belong to one model, so no other's key is sent there. */
function settingsForEachKey({ stallTimeout, effort }: RunSettings, { env }: AppContext): RunSettings[] {
  const models = modelsFromKeys(env);
  if (!models.length) throw new UsageError("No provider's key is set. Set one, such as ANTHROPIC_API_KEY.");
  return models.map(({ id }) => ({ stallTimeout, effort, model: id }) as RunSettings);
}

async function checkModel(settings: RunSettings & { model: string }, app: AppContext): Promise<LiveFinding[]> {
  try {
    const model = await openModelFromSettings(settings.model, settings, app);
    return findingsOf(await runLive(model, defaultNoteStyle(settings)), model);
  } catch (error) {
    return [{ status: 'fail', subject: 'set-up', text: messageOf(error) }];
  }
}
