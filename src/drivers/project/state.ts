import type { RunEvent } from '../../core/events.ts';
import { oneLine } from '../../util/text.ts';
import type { Mark } from '../../workspace/git/repository.ts';
import {
  type Attempt,
  began,
  built,
  entered,
  type Guard,
  guarded,
  judged,
  left,
  listed,
  noted,
  rechecked,
  tookUp,
  type Verdict,
} from './events.ts';
import { type Item, type List, withField } from './list.ts';

const MOST_ATTEMPTS = 3;
/** Stands in for a feature's id while it is `init.sh` that is being mended. */
export const START_UP = '(start-up)';

export interface Standing {
  /** Every attempt so far. `failures` are those that count, since it last passed. */
  attempts: number;
  failures: number;
  relapses: number;
  why?: string;
  aside?: string;
  isClaimed?: boolean;
  /** Its work has clashed with another's, so it gets the workspace to itself. */
  isInPlace?: boolean;
  /** The `version` at which it last passed. */
  passedAt?: number;
}

export interface ProjectState {
  list?: List;
  standings: Record<string, Standing>;
  guards: Record<string, Guard>;
  /** The progress file: what it began with, and an entry for each attempt. */
  notes: string;
  log: string[];
  open: Record<string, Attempt>;
  /** What has the workspace, and how things stood before. */
  inRoot?: { key: string; mark: Mark };
  /** Counts the changes to what is committed. */
  version: number;
  /** How many passed at the last full check. */
  checked: number;
  suspect?: { id: string; blamed?: string };
  proposed: number;
  /** What the user has asked for since it was done. */
  wish?: string;
  isUnreviewed?: boolean;
  round: number;
  outcome?: string;
  /** This process has read the user's edits, so the files may be written. */
  isTakenUp?: boolean;
  lastAt: number;
  /** The last break after which the user's edits have not been read. */
  stop?: { at: number; isCrash: boolean };
}

export const initial: ProjectState = {
  standings: {},
  guards: {},
  notes: '',
  log: [],
  open: {},
  version: 0,
  checked: 0,
  proposed: 0,
  round: 0,
  lastAt: 0,
};

const FRESH: Standing = { attempts: 0, failures: 0, relapses: 0 };
export const standingOf = (own: Readonly<ProjectState>, id: string): Standing => own.standings[`/${id}`] ?? FRESH;
export const itemOf = (own: Readonly<ProjectState>, id: string): Item | undefined =>
  own.list?.items.find((item) => item.id === id);

export function isBlocked(own: Readonly<ProjectState>, id: string): boolean {
  const { failures, relapses } = standingOf(own, id);
  return failures >= MOST_ATTEMPTS || relapses > MOST_ATTEMPTS;
}

function change(own: ProjectState, id: string, fields: Partial<Standing>): void {
  own.standings[`/${id}`] = { ...standingOf(own, id), ...fields };
}

export function reduce(own: ProjectState, event: RunEvent): ProjectState {
  if (listed.is(event)) takeList(own, structuredClone(event.data.list), event.data.by);
  if (guarded.is(event)) Object.assign(own.guards, event.data);
  if (noted.is(event)) Object.assign(own, { notes: event.data, log: [] });
  if (tookUp.is(event)) Object.assign(own, { isTakenUp: true, stop: undefined });
  if (entered.is(event)) own.inRoot = event.data;
  if (began.is(event)) {
    own.open[event.data.key] = { ...event.data };
    change(own, event.data.id, { attempts: standingOf(own, event.data.id).attempts + 1 });
  }
  if (built.is(event)) Object.assign(own.open[event.data.key] ?? {}, { work: event.data.work });
  if (judged.is(event)) takeVerdict(own, own.open[event.data.key] as Attempt, event.data.verdict, event.at);
  if (left.is(event)) {
    const { id } = own.open[event.data.key] ?? {};
    if (id) change(own, id, { aside: event.data.aside });
    delete own.open[event.data.key];
    own.inRoot = undefined;
  }
  if (rechecked.is(event)) takeRecheck(own, event.data.failed, event.data.isFull);

  if (event.type === 'message' && event.from === 'user' && own.outcome === 'done') own.wish = event.text;
  if (began.is(event) || entered.is(event)) own.outcome = undefined;
  if (event.type === 'run.ended') {
    if (own.isTakenUp) Object.assign(own, { stop: { at: event.at, isCrash: false }, isTakenUp: false });
    if (event.cause === 'review') own.isUnreviewed = false;
    if (event.cause !== 'settings') own.outcome = event.cause === 'check-failed' ? 'done' : event.outcome;
  }
  if (event.type === 'run.resumed') {
    if (own.isTakenUp) Object.assign(own, { stop: { at: own.lastAt, isCrash: true }, isTakenUp: false });
    if (own.outcome === 'failed') giveNewChances(own);
  }
  own.lastAt = event.at;
  return own;
}

function giveNewChances(own: ProjectState): void {
  for (const standing of Object.values(own.standings)) Object.assign(standing, { failures: 0, relapses: 0 });
  Object.assign(own, { round: own.round + 1, outcome: undefined });
}

const termsOf = ({ check, steps }: Item): string => check ?? steps.join('\n');

/** Whoever wrote the list, a feature passes only if it did, on the same terms. */
function takeList(own: ProjectState, list: List, by: 'model' | 'user'): void {
  const old = new Map(own.list?.items.map((item) => [item.id, item]));
  for (const item of list.items) {
    const was = old.get(item.id);
    const isSame = was !== undefined && termsOf(was) === termsOf(item);
    const passes = item.passes && isSame && was.passes;
    change(own, item.id, {
      isClaimed: by === 'user' && item.passes && !passes,
      ...(!isSame && { failures: 0, relapses: 0 }),
    });
    item.passes = passes;
  }
  if (by === 'model') own.wish = undefined;
  own.isUnreviewed ||= by === 'model' || !own.list;
  own.list = list;
}

function takeVerdict(own: ProjectState, attempt: Attempt, verdict: Verdict, at: number): void {
  const { id, work, isClaim, worktree } = attempt;
  const { why, isExcused, broke, accepted = [] } = verdict;
  const { failures, isInPlace } = standingOf(own, id);
  const item = itemOf(own, id);
  attempt.verdict = verdict;
  if (why) {
    const isCounted = !isExcused && !isClaim;
    change(own, id, {
      why,
      isClaimed: false,
      failures: failures + Number(isCounted),
      isInPlace: isInPlace || (worktree && isExcused),
    });
    own.suspect = broke ? { id: broke, blamed: isCounted ? id : undefined } : undefined;
  } else {
    own.version += isClaim ? 0 : 1;
    change(own, id, { why, isClaimed: false, failures: 0, passedAt: own.version });
    if (item) item.passes = true;
    if (item && work?.check)
      Object.assign(item, { check: work.check, written: withField(item.written, 'check', work.check) });
    own.list?.items.push(...structuredClone(accepted));
    own.proposed += accepted.length;
    own.isUnreviewed ||= accepted.length > 0;
  }
  const passes = item && !item.check ? 'passes, model-judged' : 'passes';
  const standing = why ? (isBlocked(own, id) ? 'blocked' : 'not yet') : passes;
  const day = new Date(at).toISOString().slice(0, 10);
  own.log.push(
    `## ${oneLine(id, 80)}: ${standing} (${day})\n\n${why ? oneLine(why, 400) : (work?.summary ?? '')}`.trim(),
  );
}

function takeRecheck(own: ProjectState, failed: { id: string; why: string }[], isFull: boolean): void {
  for (const { id, why } of failed) {
    const { relapses, passedAt } = standingOf(own, id);
    Object.assign(itemOf(own, id) ?? {}, { passes: false });
    change(own, id, {
      why,
      aside: undefined,
      passedAt: undefined,
      relapses: relapses + Number(passedAt !== undefined),
    });
    // It was broken already, so the attempt that it failed with is not to blame.
    const blamed = own.suspect?.id === id && own.suspect.blamed;
    if (blamed) change(own, blamed, { failures: Math.max(0, standingOf(own, blamed).failures - 1) });
  }
  own.suspect = undefined;
  if (isFull) own.checked = own.list?.items.filter(({ passes }) => passes).length ?? 0;
}
