// Prepares entries and queries for full-text search.
import { splitIdentifier, splitQuery, toIndexText } from '../util/fts-query.ts';

const TARGET_PASSAGE_CHARS = 420;

const STOP_WORDS = new Set(
  `a about after all also am an and any are as at be been before being but by can could d did do does doing for from had has have he her
  hers him his how i if in into is it its kind ll m many me might more much my of on or our re s she should so some such t than that the their
  them then there these they this those to type us ve was we were what when where which while who whom whose why will with would you your`.split(
    /\s+/,
  ),
);

/** Maps irregular forms, which the stemmer does not handle, to their base form. */
const BASE_FORMS = new Map(
  `begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught child:children choose:chose,chosen come:came
  draw:drew,drawn drive:drove,driven eat:ate,eaten fall:fell,fallen feel:felt find:found fly:flew,flown forget:forgot,forgotten freeze:froze,frozen
  get:got,gotten give:gave,given go:went,gone grow:grew,grown hang:hung hear:heard hide:hid,hidden hold:held keep:kept know:knew,known lead:led
  learn:learnt lose:lost make:made mean:meant meet:met pay:paid run:ran say:said see:saw,seen sell:sold send:sent sing:sang,sung sleep:slept
  speak:spoke,spoken spend:spent stick:stuck swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown win:won write:wrote,written`
    .split(/\s+/)
    .flatMap((group) => {
      const [base = '', ...forms] = group.split(/[:,]/);
      return [base, ...forms].map((form): [string, string] => [form, base]);
    }),
);

const toBaseForms = (text: string): string =>
  text.replace(/[A-Za-z]+/g, (word) => BASE_FORMS.get(word.toLowerCase()) ?? word);

/** The text as it is indexed. A camel-case word such as `parseDate` is indexed both whole and by its parts. */
export function toIndexedText(text: string): string {
  const withParts = text.replace(/[A-Za-z\d]+/g, (word) =>
    /[a-z][A-Z]/.test(word) ? `${word} ${splitIdentifier(word)}` : word,
  );
  return toIndexText(toBaseForms(withParts));
}

/** The words of a query without stop words, or all its words if it has no others. */
export function searchTerms(query: string): string[] {
  const terms = splitQuery(
    toBaseForms(query.slice(0, 4000)).replace(/[A-Za-z]+/g, (word) =>
      STOP_WORDS.has(word.toLowerCase()) ? ' ' : word,
    ),
  );
  return terms.length ? terms : splitQuery(query);
}

/**
 * Returns the start and end offset of each passage. Passages consist of whole sentences and overlap by about half, so
 * that a question and its answer stay together in at least one.
 */
export function passagesOf(body: string): [number, number][] {
  const sentenceEnds = [...body.matchAll(/[^\n.!?。！？]{1,300}[.!?。！？]*\s*|[\s.!?。！？]{1,300}/gu)].map(
    (match) => match.index + match[0].length,
  );
  const passages: [number, number][] = [];
  let first = 0;
  while (first < sentenceEnds.length) {
    const from = sentenceEnds[first - 1] ?? 0;
    let last = first;
    while (last < sentenceEnds.length - 1 && (sentenceEnds[last] ?? 0) - from < TARGET_PASSAGE_CHARS) last++;
    passages.push([from, sentenceEnds[last] ?? 0]);
    first = last === sentenceEnds.length - 1 ? sentenceEnds.length : Math.ceil((first + last + 1) / 2);
  }
  return passages;
}
