// What an evolution keeps with its profile, so that it outlasts the run: versions, proposals with code, and looks at held-out tasks.
//
// Each change can be made again after a crash. `id` names a round of a run.
import { isApproved } from '../../tuning/modules.ts';
import type { Profile } from '../../tuning/profile.ts';
import { amend, historyOf } from '../../tuning/profiles.ts';
import type { Verdict } from './contest.ts';
import { type Candidate, type Definition, isAmong } from './state.ts';

export interface Adoption {
  profile: Profile;
  why: string;
  model: string;
  against: string;
  verdict: Extract<Verdict, { candidate: string }>;
}

export interface ProfileRecord {
  /** How many candidates have met the held-out tasks since the last adoption. */
  looks(): number;
  /** One more does. Returns its number. */
  look(id: string): number;
  /** Code that the user has not approved is put by. What they have approved since an earlier run joins in. */
  runnable(fresh: Candidate[], tried: Candidate[]): Candidate[];
  /** They have been tried, and wait no longer. */
  strikeOff(candidates: Candidate[]): void;
  awaitingApproval(): Candidate[];
  /** Returns the new version's number. */
  adopt(id: string, adoption: Adoption): number;
}

export function profileRecord(home: string, { name, suite }: Definition): ProfileRecord {
  const mayRun = ({ changes }: Candidate): boolean => !changes.module || isApproved(home, changes.module);
  return {
    looks: () => historyOf(home, name).looks[suite]?.length ?? 0,
    awaitingApproval: () => historyOf(home, name).proposals.filter((each) => !mayRun(each)),

    look(id) {
      const { looks } = amend(home, name, (history) => {
        history.looks[suite] = [...new Set([...(history.looks[suite] ?? []), id])];
      });
      return (looks[suite] ?? []).indexOf(id) + 1;
    },

    runnable(fresh, tried) {
      const { proposals } = amend(home, name, (history) => {
        history.proposals.push(...fresh.filter((each) => !mayRun(each) && !isAmong(history.proposals, each)));
      });
      return [...proposals.filter((each) => !isAmong([...fresh, ...tried], each)), ...fresh].filter(mayRun);
    },

    strikeOff(candidates) {
      amend(home, name, (history) => {
        history.proposals = history.proposals.filter((each) => !isAmong(candidates, each));
      });
    },

    adopt(id, { profile, why, model, against, verdict: { tasks, before, after, p, threshold } }) {
      const { versions } = amend(home, name, (history) => {
        if (history.versions.some(({ evidence }) => evidence.id === id)) return;
        const evidence = { id, suite, model, against, tasks, before, after, p, threshold };
        history.current = history.versions.push({ profile, why, at: new Date().toISOString(), evidence });
        delete history.looks[suite];
      });
      return versions.findIndex(({ evidence }) => evidence.id === id) + 1;
    },
  };
}
