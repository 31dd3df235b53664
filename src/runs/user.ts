// The name that is recorded with an approval or a denial.
import { userInfo } from 'node:os';

export function userName(): string {
  try {
    return userInfo().username;
  } catch {
    return 'the user'; // As in a container whose user has no name.
  }
}
