// Preparing entries and queries for full-text search.
import { indexable, partsOf, wordsOf } from '../util/fts-query.ts';

const PASSAGE = 420;

/** Words that say nothing of a subject. */
const COMMON = new Set(
  `a about after all also am an and any are as at be been before being but by can could d did do does doing for from had has have he her
  hers him his how i if in into is it its kind ll m many me might more much my of on or our re s she should so some such t than that the their
  them then there these they this those to type us ve was we were what when where which while who whom whose why will with would you your`.split(
    /\s+/,
  ),
);

/** The forms that a stemmer cannot reach. */
const IRREGULAR = new Map(
  `begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught child:children choose:chose,chosen come:came
  draw:drew,drawn drive:drove,driven eat:ate,eaten fall:fell,fallen feel:felt find:found fly:flew,flown forget:forgot,forgotten freeze:froze,frozen
  get:got,gotten give:gave,given go:went,gone grow:grew,grown hang:hung hear:heard hide:hid,hidden hold:held keep:kept know:knew,known lead:led
  learn:learnt lose:lost make:made mean:meant meet:met pay:paid run:ran say:said see:saw,seen sell:sold send:sent sing:sang,sung sleep:slept
  speak:spoke,spoken spend:spent stick:stuck swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown win:won write:wrote,written`
    .split(/\s+/)
    .flatMap((line) => line.split(/[:,]/).map((form, _, [base = '']): [string, string] => [form, base])),
);

const regular = (text: string): string =>
  text.replace(/[A-Za-z]+/g, (word) => IRREGULAR.get(word.toLowerCase()) ?? word);

/** `parseDate` is found as itself and by its parts. */
export const searchable = (text: string): string =>
  indexable(
    regular(text.replace(/[A-Za-z\d]+/g, (word) => (/[a-z][A-Z]/.test(word) ? `${word} ${partsOf(word)}` : word))),
  );

export function termsOf(query: string): string[] {
  const telling = wordsOf(
    regular(query.slice(0, 4000)).replace(/[A-Za-z]+/g, (word) => (COMMON.has(word.toLowerCase()) ? ' ' : word)),
  );
  return telling.length ? telling : wordsOf(query);
}

/** Where each passage begins and ends. They are whole sentences, and overlap by about half, so that none parts an answer from its question. */
export function passagesOf(body: string): [number, number][] {
  const ends = [...body.matchAll(/[^\n.!?。！？]{1,300}[.!?。！？]*\s*|[\s.!?。！？]{1,300}/gu)].map(
    (match) => match.index + match[0].length,
  );
  const passages: [number, number][] = [];
  for (let first = 0, from = 0; first < ends.length; from = ends[first - 1] ?? 0) {
    let last = first;
    while (last < ends.length - 1 && (ends[last] ?? 0) - from < PASSAGE) last++;
    passages.push([from, ends[last] ?? 0]);
    first = last === ends.length - 1 ? ends.length : Math.ceil((first + last + 1) / 2);
  }
  return passages;
}
