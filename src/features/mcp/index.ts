// The `mcp` feature: the tools and prompts of the user's MCP servers. Their tools are deferred, and a server starts
// only when it is first searched or called.

import type { Tool as McpToolDefinition } from '@modelcontextprotocol/client';
import * as z from 'zod';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { message, type NewEvent, notice, userTextOf } from '../../core/events.ts';
import { defineEvent, type HookContext, type HookResult } from '../../core/feature.ts';
import { matchesWildcard } from '../../core/rules.ts';
import { servicesOf } from '../../core/services.ts';
import { type Discovery, mergeDiscoveries, type Tool } from '../../core/tool.ts';
import { loadSchemaCompiler, type SchemaCompiler, zodFromJsonSchema } from '../../formats/json-schema.ts';
import { durationSchema, parseDuration } from '../../util/duration.ts';
import { messageOf } from '../../util/errors.ts';
import type { JsonObject } from '../../util/json.ts';
import { parseSlashCommand } from '../../util/slash-command.ts';
import { clip, formatList, oneLine } from '../../util/text.ts';
import { version } from '../../util/version.ts';
import { loginsFolder, type McpServerConfig } from './config.ts';
import { convertContent } from './content.ts';
import { prefixedToolNames, serverPrefixes } from './names.ts';
import { createPool } from './pool.ts';
import { createResourceTools, fetchPrompt } from './resources.ts';

const MAX_SERVERS_IN_PROMPT = 20;
const MAX_INSTRUCTIONS_CHARS = 4000;

const settings = {
  mcpStartTimeout: durationSchema
    .default('30s')
    .meta({ placeholder: 'TIME', description: 'how long an MCP server may take to start, and to list its tools' }),
  mcpTimeout: durationSchema
    .default('5m')
    .meta({ placeholder: 'TIME', description: 'how long a call of an MCP tool may take' }),
  readOnlyTool: z.array(z.string().min(1)).optional().meta({
    placeholder: 'NAME',
    description: 'an MCP tool that you know to change nothing; * stands for any text',
    accumulates: true,
  }),
};

const problemReported = defineEvent('mcp/troubled', z.string(), (text) => text);
const promptExpanded = defineEvent('mcp/expanded', z.string());

interface McpState {
  /** The user's messages that may name a server's prompt, and have not been expanded yet. */
  pendingCommands: string[];
  /** The texts of the prompts that have been expanded, and the instructions of the servers that the model has met. */
  prompts: string[];
  /** How many of them there were when this turn began. Only those stay if the turn is dropped. */
  promptsBeforeTurn: number;
  startedAt: number;
}
type McpContext = HookContext<McpState, z.infer<z.ZodObject<typeof settings>>>;

interface InstalledServers {
  servers: McpServerConfig[];
  place: { home: string };
}

export const mcp = defineBuiltin<McpState, typeof settings, InstalledServers>({
  name: 'mcp',
  settings,
  events: [problemReported, promptExpanded],
  initial: { pendingCommands: [], prompts: [], promptsBeforeTurn: 0, startedAt: 0 },

  reduce(own, event) {
    if (event.type === 'run.started') own.startedAt = event.at;
    const userText = userTextOf(event);
    if (userText?.startsWith('/mcp__')) own.pendingCommands.push(userText);
    if (promptExpanded.is(event)) own.pendingCommands.shift();
    if (event.type === 'message' && event.from === 'mcp') own.prompts.push(event.text);
    if (event.type === 'run.resumed') {
      if (event.dropsLastTurn) own.prompts.length = own.promptsBeforeTurn;
      own.promptsBeforeTurn = own.prompts.length;
    }
    return own;
  },

  pinned: (own) => own.prompts,
  scope: 'session',
  open: openMcp,
});

function openMcp({ servers, place }: InstalledServers): FeatureInstance<McpState, typeof settings> {
  const pool = createPool({ logins: loginsFolder(place.home), version });
  const allPrefixes = serverPrefixes(servers.map(({ name }) => name));
  const prefixes = new Map(servers.map((server, index) => [server, allPrefixes[index] ?? '']));
  const toolCache = new WeakMap<McpToolDefinition[], Tool[]>();
  const serversForName = (name: string): McpServerConfig[] =>
    servers.filter((server) => name.toLowerCase().startsWith(prefixes.get(server)?.toLowerCase() ?? ''));
  /** Each problem with a server, and whether it has been reported to the user. */
  const problems = new Map<string, boolean>();
  /** What each server that has started says about how to use it. */
  const serverInstructions = new Map<McpServerConfig, string>();

  function createTool(
    server: McpServerConfig,
    definition: McpToolDefinition,
    name: string,
    { settings }: McpContext,
    compile: SchemaCompiler,
  ): Tool {
    const seconds = (server.timeoutMs ?? parseDuration(settings.mcpTimeout)) / 1000;
    const parameters = definition.inputSchema as JsonObject;
    return {
      name,
      description: definition.description ?? '',
      parameters,
      input: zodFromJsonSchema(parameters, compile),
      exactIntegers: true,
      deferred: true,
      isOutside: true,
      // Only the user can declare a tool read-only. A server's own claim is no reason to skip an approval or to retry a
      // call.
      readOnly: settings.readOnlyTool?.some((pattern) => matchesWildcard(name, pattern)) ?? false,
      timeout: seconds,
      run: (input, context) =>
        pool.use(server, context, async ({ client }) => {
          const options = { signal: context.signal, timeout: (seconds + 10) * 1000, toolDefinition: definition };
          const { content, structuredContent, isError } = await client.callTool(
            { name: definition.name, arguments: input },
            options,
          );
          return {
            ...(await convertContent(content, context.ref, context.host.outputs, structuredContent)),
            status: isError ? 'error' : 'ok',
          };
        }),
    };
  }

  function createTools(
    server: McpServerConfig,
    definitions: McpToolDefinition[],
    context: McpContext,
    compile: SchemaCompiler,
  ): Tool[] {
    const cached = toolCache.get(definitions);
    if (cached) return cached;
    const names = prefixedToolNames(
      prefixes.get(server) ?? '',
      definitions.map(({ name }) => name),
    );
    const tools = definitions.map((each, index) => createTool(server, each, names[index] ?? '', context, compile));
    toolCache.set(definitions, tools);
    return tools;
  }

  /** If the tool `wanted` is not in the cached list, the server is asked again. */
  async function discoverServerTools(
    server: McpServerConfig,
    context: McpContext,
    wanted?: string,
  ): Promise<Discovery> {
    try {
      const [connection, compile] = await Promise.all([
        pool.open(server, context, { isSearch: !wanted }),
        loadSchemaCompiler(),
      ]);
      async function list(forceRefresh: boolean): Promise<Tool[]> {
        const definitions = await connection.tools(forceRefresh, context.host.signal).catch(async (error) => {
          await connection.close();
          throw new Error(`The MCP server ${server.name} did not list its tools: ${connection.explain(error).text}`);
        });
        return createTools(server, definitions, context, compile);
      }
      const known = await list(false);
      const tools = !wanted || known.some(({ name }) => name === wanted) ? known : await list(true);
      const instructions = connection.client.getInstructions();
      if (!instructions) return { tools };
      const text = `The MCP server ${server.name} says of itself: ${clip(instructions, MAX_INSTRUCTIONS_CHARS)}`;
      serverInstructions.set(server, text);
      return { tools, pointers: [{ name: `${server.name} instructions`, text }] };
    } catch (error) {
      const problem = messageOf(error);
      if (!problems.has(problem)) problems.set(problem, false);
      return { problems: [problem] };
    }
  }

  function reportNewProblems(): HookResult<never> {
    const texts = [...problems.keys()].filter((text) => !problems.get(text));
    for (const text of texts) problems.set(text, true);
    return { events: texts.map(problemReported) };
  }

  /**
   * Expand a slash command that names a server's prompt. The words after the name are the prompt's arguments, in order,
   * and the last argument takes all that remain.
   */
  async function expandPrompt(text: string, context: McpContext): Promise<NewEvent[]> {
    const { name = '', words = [] } = parseSlashCommand(text) ?? {};
    const [server] = serversForName(name);
    if (!server) return [promptExpanded(text)];
    const result = await pool.use(server, context, async ({ client }) => {
      const wanted = name.slice(prefixes.get(server)?.length);
      const { prompts } = await client.listPrompts();
      const parameters = prompts.find((each) => each.name === wanted)?.arguments ?? [];
      const values = parameters.slice(0, words.length).map((parameter, index) => {
        const isLast = index === parameters.length - 1;
        return [parameter.name, isLast ? words.slice(index).join(' ') : words[index]];
      });
      return fetchPrompt(client, wanted, Object.fromEntries(values), `m${context.run.seq}`, context.host.outputs);
    });
    if (result.status) {
      const failure = `/${name} could not be got: ${result.text}`;
      return [promptExpanded(text), message('mcp', failure), notice(failure)];
    }
    return [promptExpanded(text), message('mcp', `The user's /${name} stands for this:\n\n${result.text}`)];
  }

  const serverLabels = servers.map(
    ({ name, description }) => oneLine(name, 40) + (description ? ` (${oneLine(description, 60)})` : ''),
  );
  return {
    prompt: servers.length
      ? `tool_search finds the tools of these MCP servers: ${formatList(serverLabels, MAX_SERVERS_IN_PROMPT)}.`
      : undefined,
    tools: servers.length ? createResourceTools(prefixes, pool) : [],

    async discover(context, name) {
      const all = await Promise.all(
        (name ? serversForName(name) : servers).map((server) => discoverServerTools(server, context, name)),
      );
      return mergeDiscoveries(all);
    },

    // A server's instructions come with the first of its tools that the model finds or calls.
    afterTool({ own, host }, { tool, result }) {
      const names = tool.name === 'tool_search' ? (result.text.match(/^mcp__[\w-]+(?=: )/gm) ?? []) : [tool.name];
      const texts = [...new Set(names.flatMap(serversForName))]
        .flatMap((server) => serverInstructions.get(server) ?? [])
        .map((text) => servicesOf(host).storage.mask(text));
      return { events: texts.filter((text) => !own.prompts.includes(text)).map((text) => message('mcp', text)) };
    },

    async beforeModel(context) {
      const { events = [] } = reportNewProblems();
      for (const text of context.own.pendingCommands) events.push(...(await expandPrompt(text, context)));
      return { events };
    },
    onClose: reportNewProblems,
    isInUse: pool.isInUse,
    dispose: pool.close,
  };
}
