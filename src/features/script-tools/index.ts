// Lets the model give a script a name and a schema. A call of it is a command like any other.

import * as z from 'zod';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { findTool } from '../../core/calls.ts';
import { defineEvent } from '../../core/feature.ts';
import { SHOWN_BYTES } from '../../core/journal.ts';
import { servicesOf } from '../../core/services.ts';
import { defineTool, failed, type Tool } from '../../core/tool.ts';
import { describeEnd, succeeded } from '../../core/workspace.ts';
import { type Compile, inputFrom, schemaCompiler } from '../../formats/json-schema.ts';
import { messageOf } from '../../util/errors.ts';
import type { JsonObject } from '../../util/json.ts';
import { roomIn } from '../../util/output.ts';
import { fed } from '../../util/shell.ts';
import { listed } from '../../util/text.ts';
import { projectEnvironment } from '../../workspace/process/project-environment.ts';

const MOST_TOOLS = 50;
/** The system refuses to start a program with a much longer variable. Such an argument is on stdin only. */
const LONGEST_VARIABLE = 30_000;

export const madeTool = z.object({
  name: z.string().regex(/^(?!mcp__)[a-z][\w-]{0,63}$/i, 'expected up to 64 letters, digits, _ and -'),
  description: z.string().min(1).max(2000),
  parameters: z.looseObject({}).optional(),
  script: z.string().min(1).max(50_000),
  timeout: z.number().positive().max(86_400).optional(),
});
export type ScriptTool = z.infer<typeof madeTool>;

const made = defineEvent('made-tools/made', madeTool, ({ name }) => `The model made the tool ${name}.`);

export type ScriptToolsState = { tools: ScriptTool[]; run: string };

const maker = defineTool<ScriptTool, ScriptToolsState>({
  name: 'tool_make',
  description:
    'Make a tool of a bash script that you will need again, or replace one that you made. parameters is a JSON Schema. ' +
    "The script runs in the workspace's root, with the arguments as JSON on stdin and each in $ARG_name.",
  input: madeTool,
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
    if (own.tools.filter(({ name }) => name !== tool.name).length >= MOST_TOOLS)
      return failed(`A run can make ${MOST_TOOLS} tools. Replace one, or use bash.`);
    try {
      (await schemaCompiler())(parametersOf(tool));
    } catch (error) {
      return failed(`parameters is not a JSON Schema: ${messageOf(error)}`);
    }
    return { text: `Made. Call it with tool_call, as ${tool.name}.`, events: [made(tool)] };
  },
});

const parametersOf = ({ parameters }: ScriptTool): JsonObject => ({ ...(parameters as JsonObject), type: 'object' });

function toolFrom(tool: ScriptTool, compile: Compile): Tool {
  const { name, description, script, timeout = 120 } = tool;
  return {
    name,
    description,
    parameters: parametersOf(tool),
    input: inputFrom(parametersOf(tool), compile),
    deferred: true,
    readOnly: false,
    target: 'command',
    command: script,
    alias: () => 'bash',
    timeout: timeout + 10,

    async run(input, { ref, run, signal, host }) {
      const variables = Object.entries(input)
        .map(([key, value]) => [
          `ARG_${key.replace(/\W/g, '_')}`,
          typeof value === 'string' ? value : JSON.stringify(value),
        ])
        .filter(([, value = '']) => value.length <= LONGEST_VARIABLE);
      const line = projectEnvironment() + fed(script, JSON.stringify(input), Object.fromEntries(variables));
      const { end } = await (await host.workspace.start(line, { ref, signal, timeoutMs: timeout * 1000 })).ended;
      if (end.how === 'stopped') signal.throwIfAborted();
      const output = host.outputs.excerpt(ref, { limit: roomIn(run, SHOWN_BYTES) });
      return succeeded(end) ? output || '[exit 0, no output]' : failed(`${output}\n[${describeEnd(end)}]`.trim());
    },
  };
}

const namesOf = (tools: readonly ScriptTool[]): string =>
  listed(
    tools.map(({ name }) => name),
    20,
  );

/** `kept` are the project's. */
export const scriptTools = defineBuiltin<ScriptToolsState, Record<never, never>, { tools: ScriptTool[] }>({
  name: 'made-tools',
  events: [made],
  initial: { tools: [], run: '' },

  reduce: (own, event, run) =>
    made.is(event)
      ? { run: run.id, tools: [...own.tools.filter(({ name }) => name !== event.data.name), event.data] }
      : own,

  pinned: ({ tools }) => (tools.length ? `Tools that you have made: ${namesOf(tools)}.` : undefined),

  report: ({ tools, run }) =>
    tools.length
      ? {
          label: 'Tools made',
          text: `${namesOf(tools)}. To keep one for the project: longrein tool keep ${run} NAME`,
          value: tools.map(({ name }) => name),
        }
      : undefined,
  open: ({ tools }) => openScriptTools(tools),
});

function openScriptTools(kept: ScriptTool[]): FeatureInstance<ScriptToolsState> {
  return {
    prompt: `tool_make, which tool_search finds, makes a script into a tool.${kept.length ? ` This project has: ${namesOf(kept)}.` : ''}`,
    tools: [maker],

    async discover({ own }) {
      const all = [...new Map([...kept, ...own.tools].map((tool) => [tool.name, tool])).values()];
      const compile = all.length ? await schemaCompiler() : undefined;
      return { tools: compile && all.map((tool) => toolFrom(tool, compile)) };
    },
  };
}
