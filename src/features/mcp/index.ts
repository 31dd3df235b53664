// The tools of the user's MCP servers. None is in the tool list, and no server starts until it is searched or called.

import type { Tool as Listed } from '@modelcontextprotocol/client';
import * as z from 'zod';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { message, notice, usersWordsIn } from '../../core/events.ts';
import { defineEvent, type HookContext, type HookResult } from '../../core/feature.ts';
import { fits } from '../../core/rules.ts';
import { type Discovery, mergeDiscoveries, type Tool } from '../../core/tool.ts';
import { type Compile, inputFrom, schemaCompiler } from '../../formats/json-schema.ts';
import { duration, milliseconds } from '../../util/duration.ts';
import { messageOf } from '../../util/errors.ts';
import type { JsonObject } from '../../util/json.ts';
import { slashCommandIn } from '../../util/slash.ts';
import { clip, listed, oneLine } from '../../util/text.ts';
import { version } from '../../util/version.ts';
import type { McpServerConfig } from './config.ts';
import { loginsFolder } from './config.ts';
import { resultOf } from './content.ts';
import { prefixesOf, toolNames } from './names.ts';
import { createPool } from './pool.ts';
import { libraryTools, promptOf } from './resources.ts';

const MOST_NAMED = 20;

const settings = {
  mcpStartTimeout: duration
    .default('30s')
    .meta({ placeholder: 'TIME', description: 'how long an MCP server may take to start, and to list its tools' }),
  mcpTimeout: duration
    .default('5m')
    .meta({ placeholder: 'TIME', description: 'how long a call of an MCP tool may take' }),
  readOnlyTool: z.array(z.string().min(1)).optional().meta({
    placeholder: 'NAME',
    description: 'an MCP tool that you know to change nothing; * stands for any text',
    accumulates: true,
  }),
};

const troubled = defineEvent('mcp/troubled', z.string(), (text) => text);
const expanded = defineEvent('mcp/expanded', z.string());

/** `asked`: messages of the user's that may name a prompt. `prompts`: what those stood for. */
type McpState = { asked: string[]; prompts: string[]; startedAt: number };
type McpContext = HookContext<McpState, z.infer<z.ZodObject<typeof settings>>>;

interface InstalledServers {
  servers: McpServerConfig[];
  place: { home: string };
}

export const mcp = defineBuiltin<McpState, typeof settings, InstalledServers>({
  name: 'mcp',
  settings,
  events: [troubled, expanded],
  initial: { asked: [], prompts: [], startedAt: 0 },

  reduce(own, event) {
    if (event.type === 'run.started') own.startedAt = event.at;
    const words = usersWordsIn(event);
    if (words?.startsWith('/mcp__')) own.asked.push(words);
    if (expanded.is(event)) own.asked.shift();
    if (event.type === 'message' && event.from === 'mcp') own.prompts.push(event.text);
    return own;
  },

  pinned: (own) => own.prompts,
  scope: 'session',
  open: openMcp,
});

function openMcp({ servers, place }: InstalledServers): FeatureInstance<McpState, typeof settings> {
  const pool = createPool({ logins: loginsFolder(place.home), version });
  const allPrefixes = prefixesOf(servers.map(({ name }) => name));
  const prefixes = new Map(servers.map((server, index) => [server, allPrefixes[index] ?? '']));
  const made = new WeakMap<Listed[], Tool[]>();
  const serversOf = (name: string): McpServerConfig[] =>
    servers.filter((server) => name.toLowerCase().startsWith(prefixes.get(server)?.toLowerCase() ?? ''));
  /** Each problem, and whether the user has been told. */
  const problems = new Map<string, boolean>();

  function toolFrom(
    server: McpServerConfig,
    listed: Listed,
    name: string,
    { settings }: McpContext,
    compile: Compile,
  ): Tool {
    const seconds = milliseconds(settings.mcpTimeout) / 1000;
    const parameters = listed.inputSchema as JsonObject;
    return {
      name,
      description: listed.description ?? '',
      parameters,
      input: inputFrom(parameters, compile),
      deferred: true,
      isOutside: true,
      // What a server says of its own tools is no ground for leaving a call unasked, or for sending it twice.
      readOnly: settings.readOnlyTool?.some((pattern) => fits(name, pattern)) ?? false,
      timeout: seconds,
      run: (input, context) =>
        pool.use(server, context, async ({ client }) => {
          const options = { signal: context.signal, timeout: (seconds + 10) * 1000, toolDefinition: listed };
          const { content, structuredContent, isError } = await client.callTool(
            { name: listed.name, arguments: input },
            options,
          );
          return {
            ...(await resultOf(content, context.ref, context.host.outputs, structuredContent)),
            status: isError ? 'error' : 'ok',
          };
        }),
    };
  }

  async function discoverIn(server: McpServerConfig, context: McpContext, wanted?: string): Promise<Discovery> {
    try {
      const [connection, compile] = await Promise.all([
        pool.open(server, context, { isSearch: !wanted }),
        schemaCompiler(),
      ]);
      const toolsOf = (all: Listed[]): Tool[] => {
        if (!made.has(all)) {
          const names = toolNames(
            prefixes.get(server) ?? '',
            all.map(({ name }) => name),
          );
          made.set(
            all,
            all.map((each, index) => toolFrom(server, each, names[index] ?? '', context, compile)),
          );
        }
        return made.get(all) ?? [];
      };
      const list = (isFresh: boolean): Promise<Tool[]> =>
        connection.tools(isFresh, context.host.signal).then(toolsOf, async (error) => {
          await connection.close();
          throw new Error(`The MCP server ${server.name} did not list its tools: ${connection.explain(error).text}`);
        });
      const known = await list(false);
      const tools = !wanted || known.some(({ name }) => name === wanted) ? known : await list(true);
      const instructions = connection.client.getInstructions();
      const pointer = {
        name: `${server.name} instructions`,
        text: `The MCP server ${server.name} says of itself: ${clip(instructions ?? '', 2000)}`,
      };
      return { tools, pointers: instructions ? [pointer] : [] };
    } catch (error) {
      problems.set(messageOf(error), problems.get(messageOf(error)) ?? false);
      return { problems: [messageOf(error)] };
    }
  }

  function untold(): HookResult<never> {
    const texts = [...problems].flatMap(([text, isTold]) => (isTold ? [] : [text]));
    for (const text of texts) problems.set(text, true);
    return { events: texts.map(troubled) };
  }

  /** The words after a prompt's name are its arguments, in their order. */
  async function promptFor(text: string, context: McpContext): Promise<HookResult> {
    const { name = '', words = [] } = slashCommandIn(text) ?? {};
    const [server] = serversOf(name);
    if (!server) return { events: [expanded(text)] };
    const result = await pool.use(server, context, async ({ client }) => {
      const wanted = name.slice(prefixes.get(server)?.length);
      const names = (await client.listPrompts()).prompts.find((each) => each.name === wanted)?.arguments ?? [];
      const values = names
        .slice(0, words.length)
        .map((each, index) => [each.name, index === names.length - 1 ? words.slice(index).join(' ') : words[index]]);
      return promptOf(client, wanted, Object.fromEntries(values), `m${context.run.seq}`, context.host.outputs);
    });
    const note = result.status
      ? `/${name} could not be got: ${result.text}`
      : `The user's /${name} stands for this:\n\n${result.text}`;
    return { events: [expanded(text), message('mcp', note), ...(result.status ? [notice(note)] : [])] };
  }

  const described = servers.map(
    ({ name, description }) => oneLine(name, 40) + (description ? ` (${oneLine(description, 60)})` : ''),
  );
  return {
    prompt: servers.length
      ? `tool_search finds the tools of these MCP servers: ${listed(described, MOST_NAMED)}.`
      : undefined,
    tools: servers.length ? libraryTools(prefixes, pool) : [],

    async discover(context, name) {
      const all = await Promise.all(
        (name ? serversOf(name) : servers).map((server) => discoverIn(server, context, name)),
      );
      return mergeDiscoveries(all);
    },

    async beforeModel(context) {
      const { events = [] } = untold();
      for (const text of context.own.asked) events.push(...((await promptFor(text, context)).events ?? []));
      return { events };
    },
    onClose: untold,
    isInUse: pool.isInUse,
    dispose: pool.close,
  };
}
