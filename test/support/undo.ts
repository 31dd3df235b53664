// Workspaces that a scripted model damages, and what a rollback makes of them.
import { bash, project, steps } from './project.ts';

/** Every path with its kind, mode and content. */
export const treeOf = (work) =>
  work.sh(
    "find . -mindepth 1 -name .git -prune -o -printf '%p %y %m %l\\n' | sort; find . -name .git -prune -o -type f -print0 | sort -z | xargs -0r cksum",
  );

export const COMMIT = 'git add -A && git -c user.name=n -c user.email=n@example.com commit -qm';

/** `prepare` runs after the first commit. The pause lets git's index vouch for the files. */
export function committed(files, prepare = '', init = 'git init -q -b main') {
  const work = project(files);
  work.sh(
    `${init}; git config user.name n; git config user.email n@example.com; sleep 0.03; ${COMMIT} one\n${prepare}`,
  );
  return work;
}

export const damage = (work, commands, options) =>
  work.run(steps([commands].flat().map((command) => bash(command))), options);

/** The options for a run that deletes a whole `.git`, of which a sandbox would keep a part. */
export const UNCONFINED = { settings: { permission: 'full' } };

export const back = (work, ...more) => work.cli('rollback', 'last', '--to', '0', ...more);

export const reportOf = async (work) => /^Files[\s\S]*?(?=^Steps)/m.exec((await work.cli('show', 'last')).stdout)?.[0];
