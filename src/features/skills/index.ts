// Skills and slash commands. Only names and descriptions are in the prompt; what is loaded stays through compaction.

import * as z from 'zod';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { message, type NewEvent, notice, usersWordsIn } from '../../core/events.ts';
import { defineEvent, type HookContext } from '../../core/feature.ts';
import { servicesOf } from '../../core/services.ts';
import { defineTool, failed } from '../../core/tool.ts';
import { messageOf } from '../../util/errors.ts';
import { slashCommandIn } from '../../util/slash.ts';
import { clip, estimateTokens, nearest, normalizeKey } from '../../util/text.ts';
import type { Skill } from './files.ts';
import { catalogueOf, fileOf, textOf } from './text.ts';

/** Of the window, for all that is loaded. */
const MOST_PINNED = 1 / 3;
/** A longer result would be cut, so it comes as a message. */
const LONGEST_RESULT = 30_000;

const loaded = defineEvent(
  'skills/loaded',
  z.object({ name: z.string(), text: z.string() }),
  ({ name }) => `Loaded ${name}.`,
);
const looked = defineEvent('skills/looked', z.null());

/** `asked`: messages of the user's that may be slash commands. */
type SkillsState = { asked: string[]; texts: Record<string, string> };

export const skills = defineBuiltin<SkillsState, Record<never, never>, { skills: Skill[] }>({
  name: 'skills',
  events: [loaded, looked],
  initial: { asked: [], texts: {} },

  reduce(own, event) {
    const words = usersWordsIn(event);
    if (words?.trimStart().startsWith('/')) own.asked.push(words);
    if (looked.is(event)) own.asked = [];
    if (loaded.is(event)) own.texts[`/${event.data.name}`] = event.data.text;
    return own;
  },
  pinned: (own) => Object.values(own.texts),
  open: ({ skills }) => openSkills(skills),
});

function openSkills(all: Skill[]): FeatureInstance<SkillsState> {
  const offered = all.filter(({ isForModel }) => isForModel);
  /** A plugin's can go by its short name too, if no other has that. */
  function find(among: Skill[], wanted: string): Skill | undefined {
    const short = among.filter(({ name }) => normalizeKey(name.replace(/.*:/, '')) === normalizeKey(wanted));
    return (
      among.find(({ name }) => normalizeKey(name) === normalizeKey(wanted)) ??
      (short.length === 1 ? short[0] : undefined)
    );
  }
  function advice(among: Skill[], wanted: string): string {
    const names = among.map(({ name }) => name);
    const guesses = [...names.filter((name) => name.endsWith(`:${wanted}`)), ...nearest(clip(wanted, 100), names)];
    return guesses.length ? ` Did you mean ${guesses.slice(0, 3).join(' or ')}?` : '';
  }

  async function hasRoom({ own, host }: HookContext<SkillsState>, name: string, text: string): Promise<boolean> {
    const pinned = Object.values({ ...own.texts, [`/${name}`]: text }).join('');
    return estimateTokens(pinned) <= (await servicesOf(host).catalog.model()).window * MOST_PINNED;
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
          `There is no skill "${clip(wanted, 100)}".${advice(offered, wanted) || ' tool_search finds skills.'}`,
        );
      const name = file ? `${skill.name}/${file}` : skill.name;
      const given = slashCommandIn(`/skill ${rest}`) ?? { rest, words: [] };
      const text = servicesOf(host).storage.mask(
        file ? fileOf(skill, file, host.workspace) : await textOf(skill, given, host.workspace),
      );
      if (own.texts[`/${name}`] === text) return 'That is loaded already, and stands above.';
      if (!(await hasRoom(context, name, text)))
        return failed(
          `There is no room to keep this in view. Read what you need of it with read, from ${file ? `${file} beside ` : ''}${skill.file}`,
        );
      const events = [loaded({ name, text })];
      return text.length < LONGEST_RESULT
        ? { text, events }
        : { text: 'It follows.', events: [...events, message('skills', text)] };
    },
  });

  async function expand(words: string, context: HookContext<SkillsState>): Promise<NewEvent[]> {
    const command = slashCommandIn(words);
    if (!command || command.name.startsWith('mcp__')) return [];
    const skill = find(all, command.name);
    if (!skill)
      return [
        notice(
          `There is no skill or command /${clip(command.name, 60)}, so the model gets those words as they are.${advice(all, command.name)}`,
        ),
      ];
    try {
      const text = await textOf(skill, command, context.host.workspace);
      return (await hasRoom(context, skill.name, text))
        ? [loaded({ name: skill.name, text }), message('skills', text)]
        : [message('skills', `/${command.name} is too long to keep in view. Read ${skill.file}, and follow it.`)];
    } catch (error) {
      return [notice(`/${command.name} could not be loaded. ${messageOf(error)}`)];
    }
  }

  return {
    prompt: offered.length ? catalogueOf(offered) : undefined,
    tools: all.length ? [tool] : [],

    async beforeModel(context) {
      const events = await Promise.all(context.own.asked.map((words) => expand(words, context)));
      return { events: events.length ? [...events.flat(), looked(null)] : [] };
    },

    discover: () => ({
      pointers: offered.map(({ name, description }) => ({
        name,
        text: `skill ${JSON.stringify({ name })}: ${description}`,
      })),
    }),
  };
}
