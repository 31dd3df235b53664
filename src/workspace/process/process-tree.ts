// Finds, suspends and kills every process that a command started, including those that left its process group or lost their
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
const SIGTERM_GRACE_MS = 1000;
const SIGKILL_WAIT_MS = 2000;

interface ProcessInfo {
  pid: number;
  parent: number;
  group: number;
  isMarked: boolean;
}

/** The file descriptor on which a command holds its script open, as its second mark. */
export const MARK_DESCRIPTOR = 219;

export interface ProcessMarks {
  /** A regular expression for the NAME=VALUE entry of the marking variable. */
  variable: string;
  /** Whether `path`, if it is open on the marking descriptor, is a mark. */
  isMarkFile(path: string): boolean;
}

/** Sends SIGTERM, and SIGKILL to whatever is still alive after the grace period. */
export async function killProcessTree(marks: ProcessMarks, groups: Iterable<number>): Promise<void> {
  const known = new Set(groups);
  const terminated = new Set<number>();
  const startedAt = performance.now();
  for (let pause = 2; ; pause = Math.min(pause * 2, 100)) {
    const members = findMembers(listProcesses(marks), known);
    const waited = performance.now() - startedAt;
    if (!members.length || waited > SIGTERM_GRACE_MS + SIGKILL_WAIT_MS) return;
    for (const { pid } of members) {
      if (waited > SIGTERM_GRACE_MS) sendSignal(pid, 'SIGKILL');
      else if (!terminated.has(pid)) sendSignal(pid, 'SIGTERM');
      terminated.add(pid);
    }
    await sleep(pause);
  }
}

/**
 * Stops the processes with SIGSTOP, together with `root` and all its descendants, and returns a function that lets them
 * continue. A parent is stopped before its children and continues after them, so that no shell takes its job for ended.
 */
export function suspendProcessTree(
  marks: ProcessMarks,
  groups: Iterable<number>,
  root?: number,
): (signal?: 'SIGKILL') => void {
  const known = new Set(groups);
  const stopped = new Set<number>();
  // One that was not stopped yet may have started another meanwhile.
  for (let before = -1; stopped.size > before; ) {
    before = stopped.size;
    const all = listProcesses(marks);
    const family = new Set(root ? [root] : []);
    for (const parent of family) for (const each of all) if (each.parent === parent) family.add(each.pid);
    for (const pid of [...family, ...findMembers(all, known).map((each) => each.pid)])
      if (!stopped.has(pid) && sendSignal(pid, 'SIGSTOP')) stopped.add(pid);
  }
  return (signal) => {
    for (const pid of [...stopped].reverse()) sendSignal(pid, signal ?? 'SIGCONT');
  };
}

/**
 * Returns a function that says whether any process has the marks. That function is called at every step, so it
 * remembers the unmarked processes and does not read them again.
 */
export function createMarkedProcessCheck(marks: ProcessMarks): () => boolean {
  const entry = entryPattern(marks);
  if (process.platform !== 'linux') return () => listFromPs(entry).some(({ isMarked }) => isMarked);
  let unmarked = new Set<string>();
  return () => {
    const names = readdirSync('/proc');
    const unknown = names.filter((name) => !unmarked.has(name));
    if (listFromProc(entry, marks.isMarkFile, unknown).some(({ isMarked }) => isMarked)) return true;
    unmarked = new Set(names);
    return false;
  };
}

/** Returns whether the signal was delivered. A negative id names a process group. */
export function sendSignal(id: number, signal: NodeJS.Signals | 0): boolean {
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
function findMembers(all: ProcessInfo[], groups: Set<number>): ProcessInfo[] {
  const ownGroup = all.find(({ pid }) => pid === process.pid)?.group;
  const others = all.filter(({ group }) => group !== ownGroup);
  const members = new Map<number, ProcessInfo>();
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

const entryPattern = ({ variable }: ProcessMarks): RegExp => new RegExp(`(?:^|[\0 ])${variable}(?:[\0 ]|$)`);

function listProcesses(marks: ProcessMarks): ProcessInfo[] {
  const entry = entryPattern(marks);
  return process.platform === 'linux' ? listFromProc(entry, marks.isMarkFile, readdirSync('/proc')) : listFromPs(entry);
}

function listFromProc(mark: RegExp, isMarkFile: ProcessMarks['isMarkFile'], names: string[]): ProcessInfo[] {
  const read = (path: string, reader: (path: string, encoding: 'utf8') => string = readFileSync): string => {
    try {
      return reader(path, 'utf8');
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
    const isMarked = isMarkFile(file) || mark.test(read(`/proc/${name}/environ`));
    return [{ pid: Number(name), parent: Number(parent), group: Number(group), isMarked }];
  });
}

function listFromPs(mark: RegExp): ProcessInfo[] {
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
