// The tools `mcp_resource` and `mcp_prompt`, which list and read the resources and prompts of every MCP server.
import type { Client } from '@modelcontextprotocol/client';
import * as z from 'zod';
import type { Outputs } from '../../core/journal.ts';
import { defineTool, type Tool, type ToolResult } from '../../core/tool.ts';
import { oneLine } from '../../util/text.ts';
import type { McpServerConfig } from './config.ts';
import { convertContent } from './content.ts';
import type { McpPool } from './pool.ts';

const TIMEOUT_SECONDS = 120;

const formatListEntry = (name: string, description = ''): string => `${name} ${oneLine(description, 200)}`.trim();

export async function fetchPrompt(
  client: Client,
  name: string,
  values: Record<string, string>,
  ref: string,
  outputs: Outputs,
): Promise<ToolResult> {
  const { messages } = await client.getPrompt({ name, arguments: values });
  return convertContent(
    messages.map(({ content }) => content),
    ref,
    outputs,
  );
}

export function createResourceTools(prefixes: ReadonlyMap<McpServerConfig, string>, pool: McpPool): Tool[] {
  const servers = [...prefixes.keys()];
  const server = z.enum(servers.map(({ name }) => name));
  const serverNamed = (name: string): McpServerConfig => servers.find((each) => each.name === name) as McpServerConfig;
  const alias = ({ server }: { server: string }): string => `${prefixes.get(serverNamed(server))}resource`;
  const common = { deferred: true, readOnly: true, isOutside: true, timeout: TIMEOUT_SECONDS, alias };
  return [
    defineTool({
      name: 'mcp_resource',
      description: "Read an MCP server's resource by its uri. With no uri, list its resources.",
      input: z.object({ server, uri: z.string().optional() }),
      ...common,
      run: ({ server, uri }, context) =>
        pool.use(serverNamed(server), context, async ({ client }) => {
          const { ref, signal, host } = context;
          const options = { signal, cacheMode: 'bypass' } as const;
          if (uri) {
            const { contents } = await client.readResource({ uri }, options);
            return convertContent(
              contents.map((resource) => ({ type: 'resource', resource })),
              ref,
              host.outputs,
            );
          }
          const { resources } = await client.listResources(undefined, options);
          // Many servers that have resources do not implement this method.
          const { resourceTemplates } = await client
            .listResourceTemplates(undefined, options)
            .catch(() => ({ resourceTemplates: [] }));
          const lines = [...resources, ...resourceTemplates].map((each) =>
            formatListEntry('uri' in each ? each.uri : each.uriTemplate, each.description ?? each.name),
          );
          return { text: lines.join('\n') || `${server} has no resources.` };
        }),
    }),
    defineTool({
      name: 'mcp_prompt',
      description: "Get an MCP server's prompt by its name. With no name, list its prompts.",
      input: z.object({
        server,
        name: z.string().optional(),
        values: z.record(z.string(), z.coerce.string()).optional(),
      }),
      ...common,
      run: ({ server, name, values = {} }, context) =>
        pool.use(serverNamed(server), context, async ({ client }) => {
          if (name) return fetchPrompt(client, name, values, context.ref, context.host.outputs);
          const { prompts } = await client.listPrompts(undefined, { signal: context.signal });
          const lines = prompts.map((each) => {
            const values = each.arguments?.map(({ name, required }) => `${name}${required ? '' : '?'}`) ?? [];
            return formatListEntry(`${each.name} {${values.join(', ')}}`, each.description);
          });
          return { text: lines.join('\n') || `${server} has no prompts.` };
        }),
    }),
  ];
}
