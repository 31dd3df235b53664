// The state of a project run: the feature list, each feature's history, and the attempts in progress.
import type { RunEvent } from '../../core/events.ts';
import { rolledBack } from '../../features/undo/state.ts';
import { oneLine } from '../../util/text.ts';
import type { RepositoryMark } from '../../workspace/git/repository.ts';
import {
  type AttemptVerdict,
  attemptJudged,
  attemptStarted,
  checkFilesFound,
  type FeatureAttempt,
  featureBuilt,
  featuresRechecked,
  listWritten,
  notesWritten,
  type ProjectCheckFiles,
  userEditsRead,
  workspaceReleased,
  workspaceTaken,
} from './events.ts';
import { type FeatureList, type ProjectFeature, withField } from './list.ts';

const MAX_ATTEMPTS = 3;
/** Takes the place of a feature's id when `init.sh` fails, or is being fixed. */
export const START_UP_ID = '(start-up)';

export interface FeatureHistory {
  attempts: number;
  /** The failed attempts that count against the feature, since it last passed. */
  failures: number;
  /** How often the feature has failed a check after it had passed. */
  regressions: number;
  /** Why it last failed. */
  why?: string;
  /** The ref that keeps the work of its last failed attempt. */
  aside?: string;
  /** The user has marked it as passing, and that has not been checked yet. */
  isClaimed?: boolean;
  /** Its work in a worktree has clashed with other work, so from now on it is built in the workspace itself. */
  isInPlace?: boolean;
  /** The project's `version` when it last passed. */
  passedAt?: number;
}

export interface ProjectState {
  list?: FeatureList;
  /** By "/" and the feature's id. */
  standings: Record<string, FeatureHistory>;
  checkFiles: Record<string, ProjectCheckFiles>;
  /** The start of the progress file, as the planner or the user wrote it. */
  notes: string;
  /** The rest of the progress file: an entry for each attempt since. */
  log: string[];
  /** The attempts in progress, by their keys. */
  open: Record<string, FeatureAttempt>;
  /** The attempt or planning step that holds the workspace, and the state of git from before it began. */
  workspaceHolder?: { key: string; mark: RepositoryMark };
  /** Goes up with every attempt whose work is committed. */
  version: number;
  /** How many features passed the last full check. */
  passedLastFullCheck: number;
  /** An earlier feature that failed after an attempt at the feature `blamed`. The next smoke check includes it. */
  suspect?: { id: string; blamed?: string };
  /** How many of the builders' proposals have been added to the list. */
  acceptedProposals: number;
  /** What the user has asked for since the project was done, until features for it are planned. */
  userRequest?: string;
  /** The list has changed since the last pause for `--review`. */
  isUnreviewed?: boolean;
  /** Resuming a project that has failed starts a new round. */
  round: number;
  /** How the run last ended, until new work begins. */
  outcome?: string;
  /** This process has read the user's edits, so it may overwrite the list and the progress file. */
  hasReadUserEdits?: boolean;
  lastEventAt: number;
  /** The user has taken the project's work back since it stopped. `was` is what an undo of that rollback returns to. */
  rollback?: { isTakenBack: boolean; was: boolean };
  /** When the run last stopped, as long as the user's edits since then have not been read. */
  interruption?: { at: number; isCrash: boolean };
}

export const initial: ProjectState = {
  standings: {},
  checkFiles: {},
  notes: '',
  log: [],
  open: {},
  version: 0,
  passedLastFullCheck: 0,
  acceptedProposals: 0,
  round: 0,
  lastEventAt: 0,
};

const NO_HISTORY: FeatureHistory = { attempts: 0, failures: 0, regressions: 0 };
export const featureHistoryOf = (own: Readonly<ProjectState>, id: string): FeatureHistory =>
  own.standings[`/${id}`] ?? NO_HISTORY;
export const findFeature = (own: Readonly<ProjectState>, id: string): ProjectFeature | undefined =>
  own.list?.items.find((feature) => feature.id === id);

export function isBlocked(own: Readonly<ProjectState>, id: string): boolean {
  const { failures, regressions } = featureHistoryOf(own, id);
  return failures >= MAX_ATTEMPTS || regressions > MAX_ATTEMPTS;
}

function updateHistory(own: ProjectState, id: string, fields: Partial<FeatureHistory>): void {
  own.standings[`/${id}`] = { ...featureHistoryOf(own, id), ...fields };
}

export function reduce(own: ProjectState, event: RunEvent): ProjectState {
  if (listWritten.is(event)) applyList(own, structuredClone(event.data.list), event.data.by);
  if (checkFilesFound.is(event)) Object.assign(own.checkFiles, event.data);
  if (notesWritten.is(event)) {
    own.notes = event.data;
    own.log = [];
  }
  if (userEditsRead.is(event)) {
    own.hasReadUserEdits = true;
    own.interruption = undefined;
    own.rollback = undefined;
  }
  if (rolledBack.is(event) && event.data.files) applyRollback(own, event.data.to);
  if (workspaceTaken.is(event)) own.workspaceHolder = event.data;
  if (attemptStarted.is(event)) {
    own.open[event.data.key] = { ...event.data };
    updateHistory(own, event.data.id, { attempts: featureHistoryOf(own, event.data.id).attempts + 1 });
  }
  if (featureBuilt.is(event)) {
    const attempt = own.open[event.data.key];
    if (attempt) attempt.work = event.data.work;
  }
  if (attemptJudged.is(event))
    applyVerdict(own, own.open[event.data.key] as FeatureAttempt, event.data.verdict, event.at);
  if (workspaceReleased.is(event)) {
    const { id } = own.open[event.data.key] ?? {};
    if (id) updateHistory(own, id, { aside: event.data.aside });
    delete own.open[event.data.key];
    own.workspaceHolder = undefined;
  }
  if (featuresRechecked.is(event)) applyRecheck(own, event.data.failed, event.data.isFull);

  if (event.type === 'message' && event.from === 'user' && own.outcome === 'done') own.userRequest = event.text;
  if (attemptStarted.is(event) || workspaceTaken.is(event)) own.outcome = undefined;
  if (event.type === 'run.ended') {
    noteInterruption(own, { at: event.at, isCrash: false });
    if (event.cause === 'review') own.isUnreviewed = false;
    if (event.cause !== 'settings') own.outcome = event.cause === 'check-failed' ? 'done' : event.outcome;
  }
  if (event.type === 'run.resumed') {
    // If the run had ended, the interruption is noted already. Otherwise its process died.
    noteInterruption(own, { at: own.lastEventAt, isCrash: true });
    if (own.outcome === 'failed') startRound(own);
  }
  own.lastEventAt = event.at;
  return own;
}

/** All of a project's work is its step 1, so a rollback takes it back, brings it back, or undoes the last of those. */
function applyRollback(own: ProjectState, to: string): void {
  const { isTakenBack = false, was = false } = own.rollback ?? {};
  own.rollback = { isTakenBack: to.startsWith('step ') ? to === 'step 0' : was, was: isTakenBack };
}

function noteInterruption(own: ProjectState, interruption: ProjectState['interruption']): void {
  if (!own.hasReadUserEdits) return;
  own.interruption = interruption;
  own.hasReadUserEdits = false;
}

/** Gives every blocked feature new attempts. */
function startRound(own: ProjectState): void {
  for (const history of Object.values(own.standings)) {
    history.failures = 0;
    history.regressions = 0;
  }
  own.round++;
  own.outcome = undefined;
}

const criteriaOf = ({ check, steps }: ProjectFeature): string => check ?? steps.join('\n');

/** Whatever the new list says, a feature passes only if it passed before with the same check or steps. */
function applyList(own: ProjectState, list: FeatureList, by: 'model' | 'user'): void {
  const oldFeatures = new Map(own.list?.items.map((feature) => [feature.id, feature]));
  for (const feature of list.items) {
    const old = oldFeatures.get(feature.id);
    const hasSameCriteria = old !== undefined && criteriaOf(old) === criteriaOf(feature);
    const passes = feature.passes && hasSameCriteria && old.passes;
    updateHistory(own, feature.id, { isClaimed: by === 'user' && feature.passes && !passes });
    if (!hasSameCriteria) updateHistory(own, feature.id, { failures: 0, regressions: 0 });
    feature.passes = passes;
  }
  if (by === 'model') own.userRequest = undefined;
  own.isUnreviewed ||= by === 'model' || !own.list;
  own.list = list;
}

function applyVerdict(own: ProjectState, attempt: FeatureAttempt, verdict: AttemptVerdict, at: number): void {
  const { id, work, isClaim, worktree } = attempt;
  const { why, isExcused, broke, accepted = [] } = verdict;
  const { failures, isInPlace } = featureHistoryOf(own, id);
  const feature = findFeature(own, id);
  attempt.verdict = verdict;
  let status: string;
  if (why) {
    const isCounted = !isExcused && !isClaim;
    updateHistory(own, id, {
      why,
      isClaimed: false,
      failures: isCounted ? failures + 1 : failures,
      isInPlace: isInPlace || (worktree && isExcused),
    });
    own.suspect = undefined;
    if (broke) own.suspect = { id: broke, blamed: isCounted ? id : undefined };
    status = isBlocked(own, id) ? 'blocked' : 'not yet';
  } else {
    if (!isClaim) own.version++;
    updateHistory(own, id, { why, isClaimed: false, failures: 0, passedAt: own.version });
    if (feature) feature.passes = true;
    if (feature && work?.check) {
      feature.check = work.check;
      feature.written = withField(feature.written, 'check', work.check);
    }
    own.list?.items.push(...structuredClone(accepted));
    own.acceptedProposals += accepted.length;
    own.isUnreviewed ||= accepted.length > 0;
    status = feature && !feature.check ? 'passes, model-judged' : 'passes';
  }
  const day = new Date(at).toISOString().slice(0, 10);
  const details = why ? oneLine(why, 400) : (work?.summary ?? '');
  own.log.push(`## ${oneLine(id, 80)}: ${status} (${day})\n\n${details}`.trim());
}

function applyRecheck(own: ProjectState, failed: { id: string; why: string }[], isFull: boolean): void {
  for (const { id, why } of failed) {
    const { regressions, passedAt } = featureHistoryOf(own, id);
    const feature = findFeature(own, id);
    if (feature) feature.passes = false;
    updateHistory(own, id, {
      why,
      aside: undefined,
      passedAt: undefined,
      regressions: passedAt === undefined ? regressions : regressions + 1,
    });
    // The feature fails without the blamed attempt's work too, so that attempt's failure is taken back.
    const blamed = own.suspect?.id === id ? own.suspect.blamed : undefined;
    if (blamed) updateHistory(own, blamed, { failures: Math.max(0, featureHistoryOf(own, blamed).failures - 1) });
  }
  own.suspect = undefined;
  if (isFull) own.passedLastFullCheck = own.list?.items.filter(({ passes }) => passes).length ?? 0;
}
