// A server's resources and prompts, as two tools for all servers.
import type { Client } from '@modelcontextprotocol/client';
import * as z from 'zod';
import type { Outputs } from '../../core/journal.ts';
import { defineTool, type Tool, type ToolResult } from '../../core/tool.ts';
import { oneLine } from '../../util/text.ts';
import type { McpServerConfig } from './config.ts';
import { resultOf } from './content.ts';
import type { Pool } from './pool.ts';

const SECONDS = 120;

const line = (name: string, description = ''): string => `${name} ${oneLine(description, 200)}`.trim();

export async function promptOf(
  client: Client,
  name: string,
  values: Record<string, string>,
  ref: string,
  outputs: Outputs,
): Promise<ToolResult> {
  const { messages } = await client.getPrompt({ name, arguments: values });
  return resultOf(
    messages.map(({ content }) => content),
    ref,
    outputs,
  );
}

export function libraryTools(prefixes: ReadonlyMap<McpServerConfig, string>, pool: Pool): Tool[] {
  const servers = [...prefixes.keys()];
  const server = z.enum(servers.map(({ name }) => name));
  const named = (name: string): McpServerConfig => servers.find((each) => each.name === name) as McpServerConfig;
  const alias = ({ server }: { server: string }): string => `${prefixes.get(named(server))}resource`;
  const common = { deferred: true, readOnly: true, isOutside: true, timeout: SECONDS, alias };
  return [
    defineTool({
      name: 'mcp_resource',
      description: "Read an MCP server's resource by its uri. With no uri, list its resources.",
      input: z.object({ server, uri: z.string().optional() }),
      ...common,
      run: ({ server, uri }, context) =>
        pool.use(named(server), context, async ({ client }) => {
          const { ref, signal, host } = context;
          const options = { signal, cacheMode: 'bypass' } as const;
          if (uri) {
            const { contents } = await client.readResource({ uri }, options);
            return resultOf(
              contents.map((resource) => ({ type: 'resource', resource })),
              ref,
              host.outputs,
            );
          }
          const { resources } = await client.listResources(undefined, options);
          // Many servers that have resources do not know this method.
          const { resourceTemplates } = await client
            .listResourceTemplates(undefined, options)
            .catch(() => ({ resourceTemplates: [] }));
          const lines = [...resources, ...resourceTemplates].map((each) =>
            line('uri' in each ? each.uri : each.uriTemplate, each.description ?? each.name),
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
        pool.use(named(server), context, async ({ client }) => {
          if (name) return promptOf(client, name, values, context.ref, context.host.outputs);
          const { prompts } = await client.listPrompts(undefined, { signal: context.signal });
          const lines = prompts.map((each) => {
            const values = each.arguments?.map(({ name, required }) => `${name}${required ? '' : '?'}`) ?? [];
            return line(`${each.name} {${values.join(', ')}}`, each.description);
          });
          return { text: lines.join('\n') || `${server} has no prompts.` };
        }),
    }),
  ];
}
