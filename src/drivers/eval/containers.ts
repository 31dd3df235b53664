// The images of tasks, for the Docker back end. The workspace begins as a copy of the image's working folder.
import type { Host } from '../../core/host.ts';
import type { JsonObject } from '../../util/json.ts';
import { runProgram } from '../../workspace/process/run-program.ts';
import type { Image } from './task.ts';

export interface Container {
  settings: JsonObject;
  workdir: string;
  copyOut(work: string): Promise<void>;
}

export async function containerOf(image: Image, named: string | undefined, host: Host): Promise<Container> {
  const docker = (...args: string[]): Promise<string> =>
    runProgram(['docker', ...args], { env: host.workspace.env, signal: host.signal });
  const name = image.name ?? (await docker('build', '--quiet', image.context ?? ''));
  async function inOne<T>(use: (id: string) => Promise<T>): Promise<T> {
    const id = await docker('create', name, 'true');
    return use(id).finally(() => docker('rm', id));
  }
  const own = await inOne((id) => docker('inspect', '--format', '{{.Config.WorkingDir}}', id));
  const workdir = named ?? (own.length > 1 ? own : '/app');
  return {
    settings: { image: name, cpu: image.cpu, memory: image.memory },
    workdir,
    copyOut: (work) =>
      inOne((id) => docker('cp', `${id}:${workdir}/.`, work)).then(
        () => {},
        (error) => {
          if (workdir === own) throw error; // Otherwise the image need not have such a folder.
        },
      ),
  };
}
