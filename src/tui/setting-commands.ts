// The slash commands that change a setting of the conversation in place.
import { formatGrant } from '../features/permissions/grants.ts';
import { allowHosts } from '../runs/runs.ts';
import { settingsSchema } from '../runtime/features.ts';
import { openProjectStore } from '../settings/project.ts';
import { flagOf, type RunSettings, resolveSettings } from '../settings/settings.ts';
import { UsageError } from '../util/errors.ts';
import type { Json } from '../util/json.ts';
import { formatTable, oneLine } from '../util/text.ts';
import type { TerminalCommand, TerminalUi } from './contract.ts';

const MODES = [
  { value: 'auto', label: 'auto', description: 'anything inside the sandbox, without asking' },
  { value: 'ask', label: 'ask', description: 'asks before each change' },
  { value: 'read-only', label: 'read-only', description: 'changes nothing' },
  { value: 'full', label: 'full', description: 'no sandbox, and no questions' },
];
const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'].map((value) => ({ value, label: value }));
const RULE_LISTS = ['allow', 'ask', 'deny'] as const;

/** The settings that the next turn will have. */
const currentSettings = (ui: TerminalUi): RunSettings =>
  resolveSettings(
    settingsSchema(ui.app().builtins),
    ui.changedSettings(),
    ui.screen.status.state?.settings ?? ui.settings,
  );

/** `null` resets the setting. Returns the end of a sentence that says when the change holds. */
function change(ui: TerminalUi, command: string, name: string, value: Json): string {
  if (ui.isAttached) throw new UsageError(`Leave, and resume the run with ${flagOf(name)}.`);
  const setting = { name, value, source: `/${command}` };
  resolveSettings(settingsSchema(ui.app().builtins), [setting]); // It throws for a wrong value.
  ui.changeSetting(setting);
  return ui.conversation.isBusy() ? ', from the next turn on.' : '.';
}

const projectOf = (ui: TerminalUi) => openProjectStore(ui.app().home, ui.app().folder);

function describePermissions(ui: TerminalUi): string {
  const settings = currentSettings(ui);
  const lists: [string, string[] | undefined][] = [
    ...RULE_LISTS.map((name): [string, string[] | undefined] => [name, settings[name]]),
    ['hosts', settings.allowHost],
    ['always', projectOf(ui).grants().map(formatGrant)],
  ];
  const rows = lists.flatMap(([name, values = []]) =>
    values.map((value, index) => [index ? '' : name, oneLine(value, 100)]),
  );
  const usage =
    '/permissions allow|ask|deny RULE adds a rule, and /permissions forget drops what you have answered "always" to.';
  return [formatTable([['mode', String(settings.permission)], ...rows]), usage].join('\n');
}

async function changePermissions(ui: TerminalUi, rest: string): Promise<string | undefined> {
  const [, word = '', rule] = /^(\S*)\s*(.*)$/s.exec(rest) ?? [];
  const list = RULE_LISTS.find((name) => name === word.toLowerCase());
  if (list && rule) return `Added to ${list}: ${rule}${change(ui, 'permissions', list, [rule])}`;
  if (word.toLowerCase() === 'forget') {
    projectOf(ui).revokeGrants();
    return 'What you have answered "always" to in this project is forgotten.';
  }
  const mode = rest || (await ui.screen.choose(`${describePermissions(ui)}\nWhich mode?`, MODES));
  if (!mode) return undefined;
  const when = change(ui, 'permissions', 'permission', mode);
  ui.screen.status.permission = String(currentSettings(ui).permission);
  return `The permission is ${ui.screen.status.permission}${when}`;
}

export const SETTING_COMMANDS: Record<string, TerminalCommand> = {
  permissions: {
    description: 'show or change the mode, or add a rule: allow, ask or deny RULE',
    run: changePermissions,
  },

  verify: {
    description: 'set the check that each answer must pass: a command, or off',
    run(ui, command) {
      const { verify } = currentSettings(ui);
      if (!command) return verify ? `The check is: ${verify}` : 'There is no check. Give one, as in: /verify npm test';
      if (command.toLowerCase() === 'off') return `There is no check${change(ui, 'verify', 'verify', null)}`;
      return `Each answer must pass "${command}"${change(ui, 'verify', 'verify', command)}`;
    },
  },

  effort: {
    description: 'set how hard the model reasons: low to max, or default',
    async run(ui, given) {
      const { effort = "the model's default" } = currentSettings(ui);
      const level =
        given ||
        (await ui.screen.choose(`The effort is ${effort}. Which one?`, [
          ...EFFORTS,
          { value: 'default', label: 'default' },
        ]));
      if (!level) return undefined;
      return `The effort is ${level}${change(ui, 'effort', 'effort', level.toLowerCase() === 'default' ? null : level)}`;
    },
  },

  'allow-host': {
    description: 'let commands reach a host, or a group such as npm',
    async run(ui, rest) {
      const hosts = rest.split(/[\s,]+/).filter(Boolean);
      if (!hosts.length) throw new UsageError('Name a host or a group, as in: /allow-host npm');
      const header = ui.conversation.header();
      if (header) await allowHosts(ui.app(), header, hosts);
      else change(ui, 'allow-host', 'allowHost', hosts);
      return `Commands can reach ${hosts.join(', ')}.`;
    },
  },
};
