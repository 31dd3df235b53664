// Reading a Makefile for what its targets run, and for whether a change only adds other targets.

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

/** The recipes of these targets, or of the first, and of all that they need, as shell text. */
export function recipesOf(text: string, targets: readonly string[]): string {
  const makefile = normalised(text);
  const variables = new Map([...makefile.matchAll(ASSIGNMENT)].map(([, name, value = '']) => [name, value]));
  variables.set('MAKE', 'make');
  const rules = rulesIn(makefile);
  const first = rules.flatMap((rule) => rule.targets).find((name) => !name.startsWith('.'));
  const wanted = new Set(targets.length ? targets : first ? [first] : []);
  const recipes: string[] = [];
  for (const target of wanted) {
    for (const { prerequisites, recipe } of rules.filter((rule) => rule.targets.includes(target))) {
      for (const each of prerequisites) wanted.add(each);
      recipes.push(recipe);
    }
  }
  return recipes
    .join('\n')
    .replace(/\$\$|\$[({]([\w-]+)[)}]/g, (_, name) => (name ? (variables.get(name) ?? '') : '$'));
}

export const includesOf = (text: string): string[] =>
  [...normalised(text).matchAll(/^-?include +(.*)$/gm)].flatMap(([, names = '']) => wordsIn(names));

/** Whether all that `after` has gained is rules for new, ordinary targets, which leave the default target as it was. */
export function onlyAddsTargets(before: string, after: string): boolean {
  const known = new Set(
    rulesIn(normalised(before)).flatMap(({ targets, prerequisites }) => [...targets, ...prerequisites]),
  );
  const isNew = ({ targets }: Rule): boolean => targets.every((name) => !known.has(name) && /^\w[\w-]*$/.test(name));
  const isPhony = ({ targets }: Rule): boolean => targets[0] === '.PHONY';
  function rest(text: string): string {
    const makefile = normalised(text);
    const leftOut = rulesIn(makefile).filter((rule) => isNew(rule) || isPhony(rule));
    return leftOut.reduce((kept, rule) => kept.replace(rule.text, ''), makefile).replace(/^(?:#.*)?\n/gm, '');
  }
  return rest(before) === rest(after) && recipesOf(before, []) === recipesOf(after, []);
}
