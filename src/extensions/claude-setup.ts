// Takes the hooks from Claude Code's settings files, and says what of each file is not used.
import { basename, relative } from 'node:path';
import type { SetupFile } from '../core/setup-file.ts';
import type { UserContext } from '../core/user-context.ts';
import { type CommandHook, parseHooks } from '../features/hooks/config.ts';
import { createFieldThrower } from '../formats/user-files.ts';
import { type ClaudeSettingsFile, convertClaudeRules } from '../settings/claude-settings.ts';
import { openProjectStore } from '../settings/project.ts';
import { messageOf } from '../util/errors.ts';
import { isObject } from '../util/json.ts';
import { formatList } from '../util/text.ts';
import { findScriptPaths, noteProjectScripts, resolveScriptLinks } from './hook-scripts.ts';

const USED_KEYS = ['$schema', 'permissions', 'hooks', 'disableAllHooks', 'claudeMdExcludes', 'disabledMcpjsonServers'];
/** A project that sets one of these counts on it, so a run says that it is ignored. `doctor` names the other keys too. */
const KEYS_TO_WARN_OF = ['env', 'sandbox'];

export interface ClaudeSetup {
  hooks: CommandHook[];
  /** The paths outside the workspace that the hooks' commands must be able to read. */
  folders: string[];
  files: SetupFile[];
  warnings: string[];
}

/** With `trust`, the hooks of the project's files are recorded as trusted. */
export function loadClaudeSetup(app: UserContext, settings: ClaudeSettingsFile[], trust: boolean): ClaudeSetup {
  const setup: ClaudeSetup = { hooks: [], folders: [], files: [], warnings: [] };
  const trusted = settings.filter((file) => isTrusted(file, app.home, trust));
  const hookSwitch = trusted.findLast(({ value }) => value.disableAllHooks !== undefined);

  for (const file of settings) {
    const { path, value, scope, problem } = file;
    if (problem) {
      setup.warnings.push(`No rule or hook of this file is used. ${problem}`);
      setup.files.push({ path, use: 'not used', detail: problem });
      continue;
    }
    const name = scope === 'project' ? relative(app.folder, path) : path;
    const { problems } = convertClaudeRules(file, app.folder);
    const { allow, deny: _, ask: __, ...permissions } = isObject(value.permissions) ? value.permissions : {};
    const ignored = [
      ...Object.keys(value).filter((key) => !USED_KEYS.includes(key)),
      ...Object.keys({ ...(allow ? { allow } : {}), ...permissions }).map((key) => `permissions.${key}`),
    ];
    const missed = ignored.filter((key) => KEYS_TO_WARN_OF.includes(key));
    const isSwitchedOff =
      hookSwitch?.value.disableAllHooks === true && (scope !== 'managed' || hookSwitch.scope === scope);

    if (value.hooks && isSwitchedOff) ignored.push('hooks (disableAllHooks is set)');
    else if (value.hooks && !trusted.includes(file))
      problems.push(`${name} is not trusted, so its hooks are not used. Read it, and pass --trust once.`);
    else if (value.hooks) {
      const source = { name, projectDir: scope === 'project' ? relative(app.folder, file.base) : '' };
      const unsupported = new Set<string>();
      try {
        const hooks = parseHooks(
          { hooks: value.hooks },
          source,
          (what) => unsupported.add(what),
          createFieldThrower(file),
        );
        const locateScripts = scope === 'user' ? resolveScriptLinks : noteProjectScripts;
        const reachable = scope === 'managed' ? hooks : hooks.map((hook) => locateScripts(hook, file, app));
        setup.hooks.push(...reachable);
        setup.folders.push(...findScriptPaths(file, hooks, app));
      } catch (error) {
        problems.push(`No hook of this file is used. ${messageOf(error)}`);
      }
      for (const list of [ignored, missed]) list.push(...unsupported);
    }

    setup.warnings.push(...problems);
    if (missed.length && scope === 'project') setup.warnings.push(`Not used from ${name}: ${formatList(missed, 10)}.`);
    const detail = [...problems, ...(ignored.length ? [`Ignored: ${formatList(ignored, 30)}.`] : [])].join(' ');
    setup.files.push({ path, use: detail ? 'partly used' : 'used', detail });
  }
  return setup;
}

/** Switching hooks off needs trust too, since the user's own hooks may be guards. */
function isTrusted({ scope, base, path, value }: ClaudeSettingsFile, home: string, trust: boolean): boolean {
  const content = [value.hooks, value.disableAllHooks];
  if (scope !== 'project' || content.every((each) => each === undefined)) return true;
  const kind = basename(path) === 'settings.json' ? 'trustedHooks' : 'trustedLocalHooks';
  const store = openProjectStore(home, base);
  if (trust) store.trust(kind, content);
  return store.trusts(kind, content);
}
