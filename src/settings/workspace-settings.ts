// The settings of the sandbox and of snapshots.
import * as z from 'zod';
import { byteSizeSchema } from '../util/bytes.ts';
import { durationSchema } from '../util/duration.ts';
import { HOST_GROUPS } from '../workspace/sandbox/hosts.ts';

/** A list whose values from all layers are combined. */
const accumulatingList = (item: z.ZodString, placeholder: string, description: string) =>
  z.array(item).optional().meta({ placeholder, description, accumulates: true });
const host = z
  .string()
  .regex(/^(?:[\w*.-]+|\[[\da-f:]+\])(?::\d+)?$/i, 'expected HOST or HOST:PORT, with no http:// and no path');

const isPort = (text: string): boolean => Number(text) > 0 && Number(text) < 65_536;

export const workspaceSettings = {
  allowHost: accumulatingList(
    host,
    'HOST[:PORT]',
    `a host that commands may reach, or one of the groups ${Object.keys(HOST_GROUPS).join(', ')}`,
  ),
  publish: accumulatingList(
    z
      .string()
      .refine(
        (text) => /^\d+(?::\d+)?$/.test(text) && text.split(':').every(isPort),
        'expected a port, or two as in 8080:3000',
      ),
    'PORT[:PORT]',
    'a port of the sandbox that you can reach on 127.0.0.1, or yours and then its',
  ),
  mount: accumulatingList(z.string().min(1), 'PATH[:rw]', 'a further folder for the sandbox, ro by default'),
  passEnv: accumulatingList(
    z.string().regex(/^\w+$/, "expected a variable's name"),
    'NAME',
    'a variable that commands get although it looks secret',
  ),
  sandbox: z
    .enum(['native', 'docker'])
    .default('native')
    .meta({ placeholder: 'KIND', description: 'what confines commands' }),
  image: z
    .string()
    .regex(/^\w\S*$/)
    .optional()
    .meta({
      placeholder: 'NAME',
      description: "Docker's image, which must have bash; as a flag, also a picture file to attach",
    }),
  network: z
    .string()
    .regex(/^\w[\w.-]*$/)
    .optional()
    .meta({ placeholder: 'NAME', description: "Docker's network (default: none)" }),
  cpu: z
    .number()
    .positive()
    .optional()
    .meta({ placeholder: 'N', description: 'the processors that commands may use (default: all)' }),
  cpuTime: durationSchema.default('4h').meta({ placeholder: 'TIME', description: 'the processor time of one process' }),
  memory: byteSizeSchema.optional().meta({
    placeholder: 'SIZE',
    description:
      "the memory of one process, or of the container (default: no limit; for a container, 3/4 of the machine's)",
  }),
  processes: z
    .int()
    .min(16)
    .default(4096)
    .meta({ placeholder: 'N', description: 'the processes and threads in the sandbox' }),
  timeout: durationSchema.optional().meta({ placeholder: 'TIME', description: 'the longest that any command may run' }),
  snapshotFileSize: byteSizeSchema
    .default('10MB')
    .meta({ placeholder: 'SIZE', description: 'the largest file that undo covers' }),
  snapshotQuota: byteSizeSchema
    .default('1GB')
    .meta({ placeholder: 'SIZE', description: "the most that one run's snapshots store" }),
};
