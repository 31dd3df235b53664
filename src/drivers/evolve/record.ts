// What `evolve` stores with a profile, so that it outlasts the run: adopted versions, proposals whose code awaits
// approval, and how often the held-out tasks were used.
//
// Every change is idempotent, so that it can be repeated after a crash. An `id` names one round of one run.
import { isModuleApproved } from '../../tuning/modules.ts';
import type { Profile } from '../../tuning/profile.ts';
import { readProfileHistory, updateProfileHistory } from '../../tuning/profile-store.ts';
import type { RoundVerdict } from './contest.ts';
import { type EvolveDefinition, isAmong, type ProfileCandidate } from './state.ts';

export interface ProfileAdoption {
  profile: Profile;
  why: string;
  model: string;
  against: string;
  verdict: Extract<RoundVerdict, { candidate: string }>;
}

export interface ProfileRecord {
  /** How many candidates have been tested on the held-out tasks since the last adoption. */
  heldOutTestCount(): number;
  /** Counts one more test on the held-out tasks, and returns its number. */
  countHeldOutTest(id: string): number;
  /**
   * Stores the `fresh` candidates whose code the user has not approved. Returns the others, preceded by the stored ones
   * that have been approved since and not yet `tried`.
   */
  selectRunnable(fresh: ProfileCandidate[], tried: ProfileCandidate[]): ProfileCandidate[];
  /** Removes candidates that have been tried from the stored proposals. */
  removeProposals(candidates: ProfileCandidate[]): void;
  awaitingApproval(): ProfileCandidate[];
  /** Returns the new version's number. */
  adopt(id: string, adoption: ProfileAdoption): number;
}

export function openProfileRecord(home: string, { name, suite }: EvolveDefinition): ProfileRecord {
  const mayRun = ({ changes }: ProfileCandidate): boolean => !changes.module || isModuleApproved(home, changes.module);
  return {
    heldOutTestCount: () => readProfileHistory(home, name).looks[suite]?.length ?? 0,
    awaitingApproval: () => readProfileHistory(home, name).proposals.filter((each) => !mayRun(each)),

    countHeldOutTest(id) {
      const { looks } = updateProfileHistory(home, name, (history) => {
        history.looks[suite] = [...new Set([...(history.looks[suite] ?? []), id])];
      });
      return (looks[suite] ?? []).indexOf(id) + 1;
    },

    selectRunnable(fresh, tried) {
      const { proposals } = updateProfileHistory(home, name, (history) => {
        history.proposals.push(...fresh.filter((each) => !mayRun(each) && !isAmong(history.proposals, each)));
      });
      return [...proposals.filter((each) => !isAmong([...fresh, ...tried], each)), ...fresh].filter(mayRun);
    },

    removeProposals(candidates) {
      updateProfileHistory(home, name, (history) => {
        history.proposals = history.proposals.filter((each) => !isAmong(candidates, each));
      });
    },

    adopt(id, { profile, why, model, against, verdict: { tasks, before, after, p, threshold } }) {
      const { versions } = updateProfileHistory(home, name, (history) => {
        if (history.versions.some(({ evidence }) => evidence.id === id)) return;
        const evidence = { id, suite, model, against, tasks, before, after, p, threshold };
        history.current = history.versions.push({ profile, why, at: new Date().toISOString(), evidence });
        delete history.looks[suite];
      });
      return versions.findIndex(({ evidence }) => evidence.id === id) + 1;
    },
  };
}
