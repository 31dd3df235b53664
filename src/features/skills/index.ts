// The `skills` feature: skills and slash commands. The prompt lists only names and descriptions. A skill's text is
// loaded on demand, and is then pinned, so it survives compaction.

import * as z from 'zod';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { message, type NewEvent, notice, userTextOf } from '../../core/events.ts';
import { defineEvent, type HookContext } from '../../core/feature.ts';
import { servicesOf } from '../../core/services.ts';
import { defineTool, failed } from '../../core/tool.ts';
import { messageOf } from '../../util/errors.ts';
import { parseSlashCommand } from '../../util/slash-command.ts';
import { clip, closestMatches, estimateTokens, normalizeKey } from '../../util/text.ts';
import type { Skill } from './files.ts';
import { formatSkillList, readSkillFile, renderSkill } from './text.ts';

/** The share of the context window that all loaded skills together may take. */
const MAX_PINNED_SHARE = 1 / 3;
/** A longer tool result would be truncated, so a longer text is sent as a message. */
const MAX_RESULT_CHARS = 30_000;

const loaded = defineEvent(
  'skills/loaded',
  z.object({ name: z.string(), text: z.string() }),
  ({ name }) => `Loaded ${name}.`,
);
const commandsExpanded = defineEvent('skills/looked', z.null());

interface SkillsState {
  /** The user's messages that may be slash commands, and have not been expanded yet. */
  pendingCommands: string[];
  /** The loaded texts by `/NAME`. The slash keeps a name such as `__proto__` or `1` an ordinary key. */
  texts: Record<string, string>;
  /** What had been loaded when this turn began. It is all that stays if the turn is dropped. */
  textsBeforeTurn: Record<string, string>;
}

export const skills = defineBuiltin<SkillsState, Record<never, never>, { skills: Skill[] }>({
  name: 'skills',
  events: [loaded, commandsExpanded],
  initial: { pendingCommands: [], texts: {}, textsBeforeTurn: {} },

  reduce(own, event) {
    const userText = userTextOf(event);
    if (userText?.trimStart().startsWith('/')) own.pendingCommands.push(userText);
    if (commandsExpanded.is(event)) own.pendingCommands = [];
    if (loaded.is(event)) own.texts[`/${event.data.name}`] = event.data.text;
    if (event.type === 'run.resumed') {
      if (event.dropsLastTurn) own.texts = own.textsBeforeTurn;
      own.textsBeforeTurn = { ...own.texts };
    }
    return own;
  },
  pinned: (own) => Object.values(own.texts),
  open: ({ skills }) => openSkills(skills),
});

function openSkills(all: Skill[]): FeatureInstance<SkillsState> {
  const offered = all.filter(({ isForModel }) => isForModel);
  /** A skill is also found by its name without a plugin's prefix, or by its directory's, if that is unambiguous. */
  function find(candidates: Skill[], wanted: string): Skill | undefined {
    const exact = candidates.find(({ name }) => normalizeKey(name) === normalizeKey(wanted));
    if (exact) return exact;
    const byShortName = candidates.filter(({ name }) => normalizeKey(name.replace(/.*:/, '')) === normalizeKey(wanted));
    const matches = byShortName.length ? byShortName : candidates.filter(({ alias }) => alias === wanted);
    return matches.length === 1 ? matches[0] : undefined;
  }

  function suggestSkills(candidates: Skill[], wanted: string): string {
    const names = candidates.map(({ name }) => name);
    const guesses = [
      ...names.filter((name) => name.endsWith(`:${wanted}`)),
      ...closestMatches(clip(wanted, 100), names),
    ];
    return guesses.length ? ` Did you mean ${guesses.slice(0, 3).join(' or ')}?` : '';
  }

  async function hasRoom({ own, host }: HookContext<SkillsState>, name: string, text: string): Promise<boolean> {
    const pinned = Object.values({ ...own.texts, [`/${name}`]: text }).join('');
    return estimateTokens(pinned) <= (await servicesOf(host).catalog.model()).window * MAX_PINNED_SHARE;
  }

  const tool = defineTool<{ name: string; file?: string; arguments?: string }, SkillsState>({
    name: 'skill',
    description: "Load a skill's instructions, or one of its files, for the rest of the run.",
    input: z.object({ name: z.string(), file: z.string().optional(), arguments: z.string().optional() }),
    example: { name: 'release' },
    deferred: !offered.length,
    readOnly: true,
    inTurn: true,
    timeout: 30,

    async run({ name: wanted, file, arguments: rest = '' }, context) {
      const { own, host } = context;
      const skill = find(file ? all : offered, wanted.replace(/^\//, ''));
      if (!skill)
        return failed(
          `There is no skill "${clip(wanted, 100)}".${suggestSkills(offered, wanted) || ' tool_search finds skills.'}`,
        );
      const name = file ? `${skill.name}/${file}` : skill.name;
      const commandArguments = parseSlashCommand(`/skill ${rest}`) ?? { rest, words: [] };
      const text = servicesOf(host).storage.mask(
        file ? readSkillFile(skill, file, host.workspace) : await renderSkill(skill, commandArguments, context),
      );
      if (own.texts[`/${name}`] === text) return 'That is loaded already, and stands above.';
      if (!(await hasRoom(context, name, text)))
        return failed(
          `There is no room to keep this in view. Read what you need of it with read, from ${file ? `${file} beside ` : ''}${skill.file}`,
        );
      const events = [loaded({ name, text })];
      return text.length < MAX_RESULT_CHARS
        ? { text, events }
        : { text: 'It follows.', events: [...events, message('skills', text)] };
    },
  });

  async function expandSlashCommand(userText: string, context: HookContext<SkillsState>): Promise<NewEvent[]> {
    const command = parseSlashCommand(userText);
    if (!command || command.name.startsWith('mcp__')) return [];
    const skill = find(all, command.name);
    if (!skill)
      return [
        notice(
          `There is no skill or command /${clip(command.name, 60)}, so the model gets those words as they are.${suggestSkills(all, command.name)}`,
        ),
      ];
    try {
      const text = await renderSkill(skill, command, context);
      return (await hasRoom(context, skill.name, text))
        ? [loaded({ name: skill.name, text }), message('skills', text)]
        : [message('skills', `/${command.name} is too long to keep in view. Read ${skill.file}, and follow it.`)];
    } catch (error) {
      return [notice(`/${command.name} could not be loaded. ${messageOf(error)}`)];
    }
  }

  return {
    prompt: offered.length ? formatSkillList(offered) : undefined,
    tools: all.length ? [tool] : [],

    async beforeModel(context) {
      const events = await Promise.all(
        context.own.pendingCommands.map((userText) => expandSlashCommand(userText, context)),
      );
      return { events: events.length ? [...events.flat(), commandsExpanded(null)] : [] };
    },

    discover: () => ({
      pointers: offered.map(({ name, description }) => ({
        name,
        text: `skill ${JSON.stringify({ name })}: ${description}`,
      })),
    }),
  };
}
