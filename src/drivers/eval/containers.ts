// Prepares a task's Docker image. The trial's workspace starts as a copy of the image's working directory.
import type { Host } from '../../core/host.ts';
import type { JsonObject } from '../../util/json.ts';
import { runProgram } from '../../workspace/process/run-program.ts';
import type { TaskImage } from './task.ts';

export interface TaskContainer {
  settings: JsonObject;
  workdir: string;
  /** Copies the image's working directory into the workspace. */
  copyWorkdirTo(work: string): Promise<void>;
}

export async function prepareContainer(
  image: TaskImage,
  taskWorkdir: string | undefined,
  host: Host,
): Promise<TaskContainer> {
  const docker = (...args: string[]): Promise<string> =>
    runProgram(['docker', ...args], { env: host.workspace.env, signal: host.signal });
  const name = image.name ?? (await docker('build', '--quiet', image.context ?? ''));
  async function withContainer<T>(use: (id: string) => Promise<T>): Promise<T> {
    const id = await docker('create', name, 'true');
    return use(id).finally(() => docker('rm', id));
  }
  const imageWorkdir = await withContainer((id) => docker('inspect', '--format', '{{.Config.WorkingDir}}', id));
  const workdir = taskWorkdir ?? (imageWorkdir.length > 1 ? imageWorkdir : '/app');
  return {
    settings: { image: name, cpu: image.cpu, memory: image.memory },
    workdir,
    async copyWorkdirTo(work) {
      try {
        await withContainer((id) => docker('cp', `${id}:${workdir}/.`, work));
      } catch (error) {
        // Only the image's own working directory is sure to exist in it.
        if (workdir === imageWorkdir) throw error;
      }
    },
  };
}
