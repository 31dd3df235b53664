// The `tool` commands: keep, list and remove the script tools that a model has made.

import { createAppContext } from '../../app.ts';
import { scriptToolsState } from '../../features/script-tools/contract.ts';
import { findRun, readRun } from '../../runs/runs.ts';
import { openProjectStore } from '../../settings/project.ts';
import { UsageError } from '../../util/errors.ts';
import { formatList, oneLine } from '../../util/text.ts';
import { printRows, printStderr } from '../output.ts';

export async function toolKeepCommand(run: string, name: string): Promise<void> {
  const app = createAppContext();
  const header = await findRun(app, run);
  const { tools } = await readRun(app, header, ({ state }) => scriptToolsState(state));
  const tool = tools.find((each) => each.name === name);
  if (!tool) {
    const names = tools.map((each) => each.name);
    throw new UsageError(`Run ${header.id} made no tool "${name}". It made: ${formatList(names, 20) || 'none'}.`);
  }
  const project = openProjectStore(app.home, header.origin ?? header.folder);
  project.keepTools([...project.tools().filter((each) => each.name !== name), tool]);
  printStderr(`Later runs in this project have ${name}, which runs:\n${tool.script}`);
}

export function toolListCommand(flags: { json?: boolean }): void {
  const { home, folder } = createAppContext();
  printRows(
    openProjectStore(home, folder).tools(),
    flags,
    ({ name, description, script }) => [name, oneLine(description, 60), oneLine(script, 60)],
    'This project has kept no tools.',
  );
}

export function toolRemoveCommand(name: string): void {
  const { home, folder } = createAppContext();
  const project = openProjectStore(home, folder);
  const others = project.tools().filter((each) => each.name !== name);
  if (others.length === project.tools().length)
    throw new UsageError(`This project has no tool "${name}". "longrein tool list" names them.`);
  project.keepTools(others);
  printStderr(`Removed ${name}.`);
}
