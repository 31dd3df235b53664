// Reads a Makefile to learn what its targets run, and whether a change affects the targets that a check builds.

interface MakeRule {
  targets: string[];
  prerequisites: string[];
  recipe: string;
  text: string;
}

const RULE = /^([^\s:=#][^:=#\n]*)::?(?![:=])([^\n]*)\n((?:\t.*\n|\n(?=\t))*)/gm;
const ASSIGNMENT = /^(?:export +)?([\w-]+) *[?:]{0,2}= *(.*)$/gm;

const normalize = (makefile: string): string => `${makefile.replace(/\r\n/g, '\n').replace(/\\\n\s*/g, ' ')}\n`;
const splitWords = (text: string): string[] => text.split(/\s+/).filter(Boolean);

function parseRules(makefile: string): MakeRule[] {
  return [...makefile.matchAll(RULE)].map(([text, targets = '', rest = '', lines = '']) => {
    const [prerequisites = '', ...inline] = rest.split(';');
    const recipe = `${inline.join(';')}\n${lines}`.replace(/^\s*[@+-]*/gm, '');
    return { targets: splitWords(targets), prerequisites: splitWords(prerequisites), recipe, text };
  });
}

/** The given targets, or the default target if none is given, with all their prerequisites. */
export function withPrerequisites(text: string, targets: readonly string[]): string[] {
  const rules = parseRules(normalize(text));
  const defaultTarget = rules.flatMap((rule) => rule.targets).find((name) => !name.startsWith('.'));
  const wanted = new Set(targets);
  if (!targets.length && defaultTarget) wanted.add(defaultTarget);
  // The loop also visits the targets that it adds to the set.
  for (const target of wanted) {
    const prerequisites = rules.filter((rule) => rule.targets.includes(target)).flatMap((rule) => rule.prerequisites);
    for (const prerequisite of prerequisites) wanted.add(prerequisite);
  }
  return [...wanted];
}

/** The recipes of the targets and their prerequisites, as shell text with simple variables expanded. */
export function expandRecipes(text: string, targets: readonly string[]): string {
  const makefile = normalize(text);
  const variables = new Map([...makefile.matchAll(ASSIGNMENT)].map(([, name, value = '']) => [name, value]));
  variables.set('MAKE', 'make');
  const rules = parseRules(makefile);
  const recipes = withPrerequisites(text, targets).flatMap((target) =>
    rules.flatMap((rule) => (rule.targets.includes(target) ? rule.recipe : [])),
  );
  return recipes
    .join('\n')
    .replace(/\$\$|\$[({]([\w-]+)[)}]/g, (_, name) => (name ? (variables.get(name) ?? '') : '$'));
}

export const findIncludes = (text: string): string[] =>
  [...normalize(text).matchAll(/^-?include +(.*)$/gm)].flatMap(([, names = '']) => splitWords(names));

/**
 * Whether the change touches only plain targets that are not `needed`, and leaves the default target's recipes alone.
 */
export function changesOnlyOtherTargets(before: string, after: string, needed: readonly string[]): boolean {
  // A needed target with a variable or a pattern in its name could stand for any of the old targets.
  const relevant = new Set(
    !needed.length || needed.some((name) => /[$%]/.test(name))
      ? parseRules(normalize(before)).flatMap(({ targets, prerequisites }) => [...targets, ...prerequisites])
      : needed,
  );
  const isOther = ({ targets }: MakeRule): boolean =>
    targets.every((name) => !relevant.has(name) && /^\w[\w-]*$/.test(name));
  const isPhony = ({ targets }: MakeRule): boolean => targets[0] === '.PHONY';
  function withoutOtherRules(text: string): string {
    const makefile = normalize(text);
    const otherRules = parseRules(makefile).filter((rule) => isOther(rule) || isPhony(rule));
    return otherRules.reduce((kept, rule) => kept.replace(rule.text, ''), makefile).replace(/^(?:#.*)?\n/gm, '');
  }
  // Make skips a target that is no longer phony as soon as a file has its name.
  const neededPhony = (text: string): string =>
    parseRules(normalize(text))
      .flatMap((rule) => (isPhony(rule) ? rule.prerequisites.filter((name) => relevant.has(name)) : []))
      .sort()
      .join();
  return (
    withoutOtherRules(before) === withoutOtherRules(after) &&
    neededPhony(before) === neededPhony(after) &&
    expandRecipes(before, []) === expandRecipes(after, [])
  );
}
