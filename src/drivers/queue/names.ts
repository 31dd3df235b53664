// The names of a queue's tasks and of their branches.

const MAX_NAME_CHARS = 48;

/** Only lower-case letters, digits and dashes, so that it is safe in a ref, a path and a command. It may be empty. */
export const slugOf = (text: string): string =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/['’]/g, '')
    .replace(/[^\p{L}\p{M}\p{N}]+/gu, '-')
    .replace(/^-|-$/g, '');

/** A slug that ends with a whole word, if one fits. */
export function nameFrom(text: string): string {
  const chars = [...slugOf(text.slice(0, 10 * MAX_NAME_CHARS))];
  if (chars.length <= MAX_NAME_CHARS) return chars.join('') || 'task';
  const start = chars.slice(0, MAX_NAME_CHARS + 1).join('');
  return start.includes('-') ? start.replace(/-[^-]*$/, '') : chars.slice(0, MAX_NAME_CHARS).join('');
}

/** Returns a function that gives out each name once, and after that with a number. */
export function createNamer(isTaken: (name: string) => boolean = () => false): (wanted: string) => string {
  const given = new Set<string>();
  const lastNumbers = new Map<string, number>();
  return (wanted) => {
    let name = wanted;
    let number = lastNumbers.get(wanted) ?? 1;
    while (given.has(name) || isTaken(name)) name = `${wanted}-${++number}`;
    lastNumbers.set(wanted, number);
    given.add(name);
    return name;
  };
}

export const taskBranchOf = (queue: string, name: string): string => `longrein/${queue}/${name}`;
