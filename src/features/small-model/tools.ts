// The tools as a small model is shown them. It fills in every argument that it sees, and calls tools that have no
// bearing on its task.
import { type Relay, specOf, type Tool } from '../../core/tool.ts';
import { propertySchemas } from '../../util/coerce.ts';

const HIDDEN_TOOLS = ['compact'];
const HIDDEN_ARGUMENTS: Record<string, string[]> = { bash: ['background', 'timeout'], read: ['limit'] };

export const simplifyTools = (tools: (Tool | Relay)[]): (Tool | Relay)[] =>
  tools
    .filter(({ name }) => !HIDDEN_TOOLS.includes(name))
    // It favours the first tool, and changes files badly through the shell.
    .sort((a, b) => Number(a.name === 'bash') - Number(b.name === 'bash'))
    .map(withoutHiddenArguments);

function withoutHiddenArguments(tool: Tool | Relay): Tool | Relay {
  const hidden = HIDDEN_ARGUMENTS[tool.name];
  if (!hidden) return tool;
  const { parameters } = specOf(tool);
  const shown = [...propertySchemas(parameters)].filter(([name]) => !hidden.includes(name));
  return { ...tool, parameters: { ...parameters, properties: Object.fromEntries(shown) } };
}
