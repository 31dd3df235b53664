// Reading a Makefile for what its targets run, and for whether a change touches only other targets.

interface Rule {
  targets: string[];
  prerequisites: string[];
  recipe: string;
  text: string;
}

const RULE = /^([^\s:=#][^:=#\n]*)::?(?![:=])([^\n]*)\n((?:\t.*\n|\n(?=\t))*)/gm;
const ASSIGNMENT = /^(?:export +)?([\w-]+) *[?:]{0,2}= *(.*)$/gm;

const normalised = (makefile: string): string => `${makefile.replace(/\r\n/g, '\n').replace(/\\\n\s*/g, ' ')}\n`;
const wordsIn = (text: string): string[] => text.split(/\s+/).filter(Boolean);

function rulesIn(makefile: string): Rule[] {
  return [...makefile.matchAll(RULE)].map(([text, targets = '', rest = '', lines = '']) => {
    const [prerequisites = '', ...inline] = rest.split(';');
    const recipe = `${inline.join(';')}\n${lines}`.replace(/^\s*[@+-]*/gm, '');
    return { targets: wordsIn(targets), prerequisites: wordsIn(prerequisites), recipe, text };
  });
}

/** These targets, or the first, with all that they need. */
export function targetsNeeded(text: string, targets: readonly string[]): string[] {
  const rules = rulesIn(normalised(text));
  const first = rules.flatMap((rule) => rule.targets).find((name) => !name.startsWith('.'));
  const wanted = new Set(targets.length ? targets : first ? [first] : []);
  for (const target of wanted)
    for (const rule of rules)
      if (rule.targets.includes(target)) for (const each of rule.prerequisites) wanted.add(each);
  return [...wanted];
}

/** The recipes of the `targetsNeeded`, as shell text. */
export function recipesOf(text: string, targets: readonly string[]): string {
  const makefile = normalised(text);
  const variables = new Map([...makefile.matchAll(ASSIGNMENT)].map(([, name, value = '']) => [name, value]));
  variables.set('MAKE', 'make');
  const rules = rulesIn(makefile);
  const recipes = targetsNeeded(text, targets).flatMap((target) =>
    rules.flatMap((rule) => (rule.targets.includes(target) ? rule.recipe : [])),
  );
  return recipes
    .join('\n')
    .replace(/\$\$|\$[({]([\w-]+)[)}]/g, (_, name) => (name ? (variables.get(name) ?? '') : '$'));
}

export const includesOf = (text: string): string[] =>
  [...normalised(text).matchAll(/^-?include +(.*)$/gm)].flatMap(([, names = '']) => wordsIn(names));

/** Whether only rules for ordinary targets have changed that are not `needed`, and the default target is as it was. */
export function changesOnlyOtherTargets(before: string, after: string, needed: readonly string[]): boolean {
  // A variable or a pattern among the needed targets may stand for any that was there.
  const known = new Set(
    !needed.length || needed.some((name) => /[$%]/.test(name))
      ? rulesIn(normalised(before)).flatMap(({ targets, prerequisites }) => [...targets, ...prerequisites])
      : needed,
  );
  const isOther = ({ targets }: Rule): boolean => targets.every((name) => !known.has(name) && /^\w[\w-]*$/.test(name));
  const isPhony = ({ targets }: Rule): boolean => targets[0] === '.PHONY';
  function rest(text: string): string {
    const makefile = normalised(text);
    const leftOut = rulesIn(makefile).filter((rule) => isOther(rule) || isPhony(rule));
    return leftOut.reduce((kept, rule) => kept.replace(rule.text, ''), makefile).replace(/^(?:#.*)?\n/gm, '');
  }
  // A target that is no longer phony is skipped once a file has its name.
  const neededPhony = (text: string): string =>
    rulesIn(normalised(text))
      .flatMap((rule) => (isPhony(rule) ? rule.prerequisites.filter((name) => known.has(name)) : []))
      .sort()
      .join();
  return (
    rest(before) === rest(after) &&
    neededPhony(before) === neededPhony(after) &&
    recipesOf(before, []) === recipesOf(after, [])
  );
}
