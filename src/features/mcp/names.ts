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
function fitted(names: readonly string[], room: number): string[] {
  const uses = new Map<string, number>();
  for (const name of names) uses.set(legal(name), (uses.get(legal(name)) ?? 0) + 1);
  const clashes = (name: string): boolean => legal(name) !== name && uses.get(legal(name)) !== 1;
  return names.map((name) => (clashes(name) || name.length > room ? marked(name, room) : legal(name)));
}

export const prefixesOf = (servers: readonly string[]): string[] =>
  fitted(servers, LONGEST_SERVER).map((name) => `mcp__${name}__`);

export const toolNames = (prefix: string, names: readonly string[]): string[] =>
  fitted(names, LONGEST - prefix.length).map((name) => prefix + name);
