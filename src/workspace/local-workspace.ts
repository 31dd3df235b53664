// The workspace as a folder of this machine, with commands run as the user.
import type { Workspace } from '../core/workspace.ts';
import { commandsIn, type Place } from './commands.ts';
import { surveyor } from './survey.ts';

export const localWorkspace = (place: Place): Workspace => ({
  root: place.root,
  env: place.env,
  harnessOwns: place.harnessOwns,
  survey: surveyor(place.root, place.harnessOwns),
  ...commandsIn(place),
});
