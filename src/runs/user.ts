// Who it is that approves and denies.
import { userInfo } from 'node:os';

export function userName(): string {
  try {
    return userInfo().username;
  } catch {
    return 'the user'; // As in a container whose user has no name.
  }
}
