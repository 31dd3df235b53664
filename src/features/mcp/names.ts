// Names for a server's tools that every provider takes: 64 letters, digits, _ and -.
import { createHash } from 'node:crypto';

const LONGEST = 64;
const LONGEST_SERVER = 36;

const legal = (name: string): string => name.replace(/[^\w-]/g, '_');

/** Both ends stay, since the end of a long name is what tells it from the others. */
function marked(name: string, room: number): string {
  const mark = createHash('sha1').update(name).digest('hex').slice(0, 6);
  const half = Math.floor((room - mark.length - 2) / 2);
  return name.length <= 2 * half
    ? `${legal(name)}_${mark}`
    : `${legal(name).slice(0, half)}_${mark}_${legal(name).slice(-half)}`;
}

/** A name that is legal stays as it is, whatever others come to look like it. */
function fitted(name: string, others: readonly string[], room: number): string {
  const clashes = legal(name) !== name && others.some((other) => other !== name && legal(other) === legal(name));
  return clashes || name.length > room ? marked(name, room) : legal(name);
}

export const prefixOf = (server: string, all: readonly string[]): string =>
  `mcp__${fitted(server, all, LONGEST_SERVER)}__`;

export const toolName = (prefix: string, name: string, all: readonly string[]): string =>
  prefix + fitted(name, all, LONGEST - prefix.length);
