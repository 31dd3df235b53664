// Carries the variables that the model's commands export or unset over to its later commands, and to no others. They
// are kept in memory, and for a resume in a file in the run's temporary directory. That file leaves out secrets, and
// the journal has only the names.

import { lstatSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Host } from '../../core/host.ts';
import { isSecretVariable } from '../../core/secrets/names.ts';
import { servicesOf } from '../../core/services.ts';
import type { Exports } from '../../core/workspace.ts';
import { parseJson } from '../../util/json.ts';
import { displayRoot, resolveHostPath } from '../../workspace/files/workspace-paths.ts';
import { applyExportsScript } from '../../workspace/process/exported-variables.ts';
import { activateProjectScript } from '../../workspace/process/project-environment.ts';

/** Linux starts no program that has a larger variable, so carrying one would break every later command. */
const MAX_VALUE_BYTES = 128_000;
const MAX_FILE_BYTES = 4e6;
const URL_WITH_PASSWORD = /:\/\/[^\s/@]*:[^\s/@]+@/;

const storedVariablesSchema = z.record(z.string().regex(/^\w+$/), z.string().nullable());

export interface ShellVariables {
  /** Shell code that sets the variables, and puts the project's own programs on the PATH. */
  prelude(host: Host): string;
  add(host: Host, exports: Exports): void;
  names(host: Host): string[];
}

const variablesFile = ({ workspace }: Host): string =>
  resolveHostPath(workspace, join(workspace.tmp, '.exported-variables'));

/** Commands can write in the file's directory, so a symbolic link in its place is not followed. */
function loadVariables(file: string): Exports {
  const stats = lstatSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > MAX_FILE_BYTES) return {};
  return storedVariablesSchema.safeParse(parseJson(readFileSync(file, 'utf8'))).data ?? {};
}

function saveVariables(file: string, exports: Exports): void {
  const tempFile = `${file}.new`;
  try {
    rmSync(tempFile, { force: true });
    writeFileSync(tempFile, JSON.stringify(exports), { flag: 'wx', mode: 0o600 });
    renameSync(tempFile, file);
  } catch {} // The variables are still in memory, and after a resume the model is told which are lost.
}

export function createShellVariables(): ShellVariables {
  let all: Exports | undefined;
  function current(host: Host): Exports {
    all ??= loadVariables(variablesFile(host));
    return all;
  }
  return {
    names: (host) => Object.keys(current(host)),

    prelude(host) {
      const exports = current(host);
      const keepsVirtualEnv = Boolean(exports.VIRTUAL_ENV);
      return applyExportsScript(exports) + activateProjectScript(displayRoot(host.workspace), { keepsVirtualEnv });
    },

    add(host, exports) {
      const fitting = Object.entries(exports).filter(([, word]) => Buffer.byteLength(word ?? '') <= MAX_VALUE_BYTES);
      if (!fitting.length) return;
      all = { ...current(host), ...Object.fromEntries(fitting) };
      const isSecret = ([name, word]: [string, string | null]): boolean =>
        word !== null &&
        (isSecretVariable(name) || URL_WITH_PASSWORD.test(word) || servicesOf(host).storage.mask(word) !== word);
      saveVariables(variablesFile(host), Object.fromEntries(Object.entries(all).filter((entry) => !isSecret(entry))));
    },
  };
}
