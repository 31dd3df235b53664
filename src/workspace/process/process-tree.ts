// Finds and kills every process that a command started, including those that left its process group or lost their
// parent.
//
// Each command has two marks that its descendants inherit: an environment variable and, for daemons that overwrite
// their environment, an open file. A process belongs to the command if it has either mark, or if it is the child of a
// process that belongs or shares a group with one.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { withTrustedPath } from './project-environment.ts';

// How long processes get to exit after SIGTERM, and then after SIGKILL.
const POLITE_MS = 1000;
const FORCEFUL_MS = 2000;

interface Process {
  pid: number;
  parent: number;
  group: number;
  isMarked: boolean;
}

/** The file descriptor on which a command holds its script open, as its second mark. */
export const MARK_DESCRIPTOR = 219;

export interface Marks {
  /** A regular expression for the NAME=VALUE entry of the marking variable. */
  variable: string;
  /** Whether `path`, if it is open on the marking descriptor, is a mark. */
  isFile(path: string): boolean;
}

/** Sends SIGTERM, and SIGKILL to whatever is still alive after the grace period. */
export async function endTree(marks: Marks, groups: Iterable<number>): Promise<void> {
  const known = new Set(groups);
  const asked = new Set<number>();
  const began = performance.now();
  for (let pause = 2; ; pause = Math.min(pause * 2, 100)) {
    const members = membersOf(processes(marks), known);
    const waited = performance.now() - began;
    if (!members.length || waited > POLITE_MS + FORCEFUL_MS) return;
    for (const { pid } of members) {
      if (waited > POLITE_MS) send(pid, 'SIGKILL');
      else if (!asked.has(pid)) send(pid, 'SIGTERM');
      asked.add(pid);
    }
    await sleep(pause);
  }
}

/**
 * Returns a function that says whether any process has the marks. That function is called at every step, so it
 * remembers the unmarked processes and does not read them again.
 */
export function markedProcessFinder(marks: Marks): () => boolean {
  const entry = entryPattern(marks);
  if (process.platform !== 'linux') return () => fromPs(entry).some(({ isMarked }) => isMarked);
  let unmarked = new Set<string>();
  return () => {
    const names = readdirSync('/proc');
    const unknown = names.filter((name) => !unmarked.has(name));
    if (fromProc(entry, marks.isFile, unknown).some(({ isMarked }) => isMarked)) return true;
    unmarked = new Set(names);
    return false;
  };
}

/** Returns whether the signal was delivered. A negative id names a process group. */
export function send(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(id, signal);
  } catch {
    return false;
  }
}

/**
 * The processes that belong to the command. Their groups are added to `groups`, so that a process is still recognized
 * after its parent has exited.
 */
function membersOf(all: Process[], groups: Set<number>): Process[] {
  const ownGroup = all.find(({ pid }) => pid === process.pid)?.group;
  const others = all.filter(({ group }) => group !== ownGroup);
  const members = new Map<number, Process>();
  for (let before = -1; members.size > before; ) {
    before = members.size;
    for (const each of others) {
      if (!each.isMarked && !groups.has(each.group) && !members.has(each.parent)) continue;
      members.set(each.pid, each);
      groups.add(each.group);
    }
  }
  return [...members.values()];
}

const entryPattern = ({ variable }: Marks): RegExp => new RegExp(`(?:^|[\0 ])${variable}(?:[\0 ]|$)`);

function processes(marks: Marks): Process[] {
  const entry = entryPattern(marks);
  return process.platform === 'linux' ? fromProc(entry, marks.isFile, readdirSync('/proc')) : fromPs(entry);
}

function fromProc(mark: RegExp, isFile: Marks['isFile'], names: string[]): Process[] {
  const read = (path: string, how: (path: string, encoding: 'utf8') => string = readFileSync): string => {
    try {
      return how(path, 'utf8');
    } catch {
      return ''; // The process has exited, or belongs to another user.
    }
  };
  return names.flatMap((name) => {
    const stat = /^\d+$/.test(name) ? read(`/proc/${name}/stat`) : '';
    const [state, parent, group] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    // Kernel threads are in group 0, and often make up most of the list.
    if (!stat || state === 'Z' || group === '0') return [];
    const file = read(`/proc/${name}/fd/${MARK_DESCRIPTOR}`, readlinkSync).replace(/ \(deleted\)$/, '');
    const isMarked = isFile(file) || mark.test(read(`/proc/${name}/environ`));
    return [{ pid: Number(name), parent: Number(parent), group: Number(group), isMarked }];
  });
}

function fromPs(mark: RegExp): Process[] {
  const table = execFileSync('ps', ['-axEww', '-o', 'pid=,ppid=,pgid=,stat=,command='], {
    env: withTrustedPath(process.env),
    maxBuffer: 1e8,
    timeout: 5000,
  });
  return [...table.toString().matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* (.*)$/gm)].map(
    ([, pid, parent, group, rest]) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      isMarked: mark.test(rest ?? ''),
    }),
  );
}
