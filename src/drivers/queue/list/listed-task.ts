// A task as a list gives it, before it has its final name.
import type { JsonObject } from '../../../util/json.ts';

export interface ListedTask {
  /** FILE:LINE. It is a function because finding a line can be slow. */
  at(): string;
  /** The name that the user has given it. */
  name?: string;
  /** Another word by which `after` can name it: an issue's number. */
  number?: string;
  title: string;
  text: string;
  context?: string;
  after: string[];
  settings: JsonObject;
  /** It is ticked off. */
  isDone?: boolean;
}
