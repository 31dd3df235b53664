// Lets the model turn a bash script into a tool with a name and a schema. A call of such a tool is treated like any
// other command.

import * as z from 'zod';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { findTool } from '../../core/calls.ts';
import { defineEvent } from '../../core/feature.ts';
import { MAX_EXCERPT_BYTES } from '../../core/journal.ts';
import { servicesOf } from '../../core/services.ts';
import { defineTool, failed, type Tool } from '../../core/tool.ts';
import { describeEnd, succeeded } from '../../core/workspace.ts';
import { loadSchemaCompiler, type SchemaCompiler, zodFromJsonSchema } from '../../formats/json-schema.ts';
import { messageOf } from '../../util/errors.ts';
import type { JsonObject } from '../../util/json.ts';
import { stringifyExactly } from '../../util/large-integers.ts';
import { outputByteLimit } from '../../util/output.ts';
import { withStdinAndEnv } from '../../util/shell.ts';
import { formatList } from '../../util/text.ts';
import { activateProjectScript } from '../../workspace/process/project-environment.ts';

const MAX_TOOLS = 50;
/**
 * The system refuses to start a program with a very long environment variable. A longer argument is passed on stdin
 * only.
 */
const MAX_VARIABLE_CHARS = 30_000;

export const scriptToolSchema = z.object({
  name: z.string().regex(/^(?!mcp__)[a-z][\w-]{0,63}$/i, 'expected up to 64 letters, digits, _ and -'),
  description: z.string().min(1).max(2000),
  parameters: z.looseObject({}).optional(),
  script: z.string().min(1).max(50_000),
  timeout: z.number().positive().max(86_400).optional(),
});
export type ScriptTool = z.infer<typeof scriptToolSchema>;

const toolMade = defineEvent('made-tools/made', scriptToolSchema, ({ name }) => `The model made the tool ${name}.`);

/** `run` is the run's id, for the command that the report suggests. */
export type ScriptToolsState = { tools: ScriptTool[]; run: string };

const makeTool = defineTool<ScriptTool, ScriptToolsState>({
  name: 'tool_make',
  description:
    'Make a tool of a bash script that you will need again, or replace one that you made. parameters is a JSON Schema. ' +
    "The script runs in the workspace's root, with the arguments as JSON on stdin and each in $ARG_name.",
  input: scriptToolSchema,
  example: {
    name: 'count_rows',
    description: 'Count the rows of a table.',
    parameters: { type: 'object', properties: { table: { type: 'string' } }, required: ['table'] },
    script: 'python3 scripts/count.py "$ARG_table"',
  },
  deferred: true,
  readOnly: false,
  target: 'run',
  timeout: 30,

  async run(tool, { own, host }) {
    if (findTool(tool.name, servicesOf(host).catalog.tools))
      return failed(`The name ${tool.name} is taken. Choose another.`);
    if (own.tools.filter(({ name }) => name !== tool.name).length >= MAX_TOOLS)
      return failed(`A run can make ${MAX_TOOLS} tools. Replace one, or use bash.`);
    try {
      const compile = await loadSchemaCompiler();
      compile(parametersOf(tool));
    } catch (error) {
      return failed(`parameters is not a JSON Schema: ${messageOf(error)}`);
    }
    return { text: `Made. Call it with tool_call, as ${tool.name}.`, events: [toolMade(tool)] };
  },
});

const parametersOf = ({ parameters }: ScriptTool): JsonObject => ({ ...(parameters as JsonObject), type: 'object' });

/** Each argument as an environment variable, `ARG_name`. */
function argumentVariables(input: object): Record<string, string> {
  const variables: Record<string, string> = {};
  for (const [key, value] of Object.entries(input)) {
    const text = typeof value === 'string' ? value : stringifyExactly(value);
    if (text.length <= MAX_VARIABLE_CHARS) variables[`ARG_${key.replace(/\W/g, '_')}`] = text;
  }
  return variables;
}

function createTool(tool: ScriptTool, compile: SchemaCompiler): Tool {
  const { name, description, script, timeout = 120 } = tool;
  return {
    name,
    description,
    parameters: parametersOf(tool),
    input: zodFromJsonSchema(parametersOf(tool), compile),
    exactIntegers: true,
    deferred: true,
    readOnly: false,
    target: 'command',
    command: script,
    alias: () => 'bash',
    timeout: timeout + 10,

    async run(input, { ref, run, signal, host }) {
      const line = activateProjectScript() + withStdinAndEnv(script, stringifyExactly(input), argumentVariables(input));
      const command = await host.workspace.start(line, { ref, signal, timeoutMs: timeout * 1000 });
      const { end } = await command.ended;
      if (end.how === 'stopped') signal.throwIfAborted();
      const output = host.outputs.excerpt(ref, { limit: outputByteLimit(run, MAX_EXCERPT_BYTES) });
      return succeeded(end) ? output || '[exit 0, no output]' : failed(`${output}\n[${describeEnd(end)}]`.trim());
    },
  };
}

const listNames = (tools: readonly ScriptTool[]): string =>
  formatList(
    tools.map(({ name }) => name),
    20,
  );

/** The `tools` that `open` receives are those that the project has saved with `longrein tool keep`. */
export const scriptTools = defineBuiltin<ScriptToolsState, Record<never, never>, { tools: ScriptTool[] }>({
  name: 'made-tools',
  events: [toolMade],
  initial: { tools: [], run: '' },

  reduce: (own, event, run) =>
    toolMade.is(event)
      ? { run: run.id, tools: [...own.tools.filter(({ name }) => name !== event.data.name), event.data] }
      : own,

  pinned: ({ tools }) => (tools.length ? `Tools that you have made: ${listNames(tools)}.` : undefined),

  report: ({ tools, run }) =>
    tools.length
      ? {
          label: 'Tools made',
          text: `${listNames(tools)}. To keep one for the project: longrein tool keep ${run} NAME`,
          value: tools.map(({ name }) => name),
        }
      : undefined,
  open: ({ tools }) => openScriptTools(tools),
});

function openScriptTools(projectTools: ScriptTool[]): FeatureInstance<ScriptToolsState> {
  return {
    prompt: `tool_make, which tool_search finds, makes a script into a tool.${projectTools.length ? ` This project has: ${listNames(projectTools)}.` : ''}`,
    tools: [makeTool],

    async discover({ own }) {
      // A tool that the run has made replaces the project's tool of the same name.
      const all = [...new Map([...projectTools, ...own.tools].map((tool) => [tool.name, tool])).values()];
      if (!all.length) return {};
      const compile = await loadSchemaCompiler();
      return { tools: all.map((tool) => createTool(tool, compile)) };
    },
  };
}
