// Finding and ending everything that a command started, also what has left its process group or lost its parent.
//
// Each command carries two marks that its descendants inherit: a variable, and an open file for the daemons that write
// over their environment. A process belongs to the command if it has either, or shares a group with one that belongs, or is the child of one.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { withTrustedPath } from './project-environment.ts';

const POLITE_MS = 1000;
const FORCEFUL_MS = 2000;

interface Process {
  pid: number;
  parent: number;
  group: number;
  isMarked: boolean;
}

export const MARK_DESCRIPTOR = 219;

export interface Marks {
  /** A pattern for one entry of the environment. */
  variable: string;
  isFile(path: string): boolean;
}

/** Ask first, then insist. */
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

/** Returns a function that says whether any process has the marks. It is called at every step, so it looks at each process once. */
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

/** Whether there was anyone to send it to. A negative id is a group. */
export function send(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(id, signal);
  } catch {
    return false;
  }
}

/** Adds the groups that it finds to `groups`, so that a member is still known after its parent has gone. */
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
      return ''; // It has gone, or is someone else's.
    }
  };
  return names.flatMap((name) => {
    const stat = /^\d+$/.test(name) ? read(`/proc/${name}/stat`) : '';
    const [state, parent, group] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    // Group 0 is the kernel's, and often most of the list.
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
