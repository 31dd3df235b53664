// Finds secrets by their shape: the tokens of well-known services, and webhook URLs.
import type { SecretSpan } from './span.ts';
import { looksRandom } from './values.ts';

/**
 * Shapes that no ordinary name or word has. Every repetition is bounded, or a word of several megabytes would overflow
 * the stack.
 */
const TOKEN_SHAPES = [
  'sk-(?:ant|proj|or|svcacct|admin)-[\\w-]{20,8000}',
  'sk-[A-Za-z\\d]{32,8000}',
  '[sr]k_(?:live|test|prod)_[A-Za-z\\d]{20,8000}',
  'gh[pousr]_[A-Za-z\\d]{30,8000}',
  'github_pat_\\w{30,8000}',
  'glpat-[\\w-]{20,8000}(?:\\.[a-z\\d]+){0,2}',
  'npm_[A-Za-z\\d]{36}',
  'pypi-AgE[\\w-]{40,8000}',
  'hf_[A-Za-z]{30,8000}',
  'xox[abeoprs][-.][\\w.-]{20,8000}',
  'AIza[\\w-]{35}',
  'A[KS]IA[A-Z\\d]{16}\\b',
  'A3-[A-Z\\d]{6}(?:-[A-Z\\d]{5,11}){4,5}',
  '[\\w~.]{3}\\dQ~[\\w~.-]{31,34}',
  'AGE-SECRET-KEY-1[A-Z\\d]{58}',
  '(?<!\\w-)eyJ[\\w-]{10,2000}\\.eyJ[\\w-]{10,8000}\\.[\\w-]{20,8000}',
];

/** Prefixes that mark a token only if the text after them looks random. */
const TOKEN_PREFIXES =
  `gl(?:dt|rt|ptt|ft|oas|cbt|imt|agent|soat|ffct)- GR1348941 glsa_ glc_ xapp- whsec_ shp(?:at|ca|pa|ss)_ sq0(?:atp|csp)-
  SG\\. xkeysib- do[opr]_v1_ dp\\.(?:pt|st|sa|ct)\\. dapi hv[sbr]\\. pul- lin_api_ ntn_ PMAK- NRAK- pscale_(?:tkn|pw|oauth)_ rubygems_
  sntry[su]_ pplx- gsk_ xai- r8_ tvly- nvapi- api_org_ ya29\\. GOCSPX- dckr_pat_ tskey- sbp_ sb_secret_ figd_ ATATT3 ops_eyJ fo1_
  fm[12][ar]?_ CLOJARS_ AKCp HRKU- ABSK sha256~ dt0c01\\. p8e- s-s4t2(?:ud|af)- EAA[MC] ZXlK[a-z] pnu_ rdme_ sgp_ tfp_ EZ[AT]K duffel_(?:test|live)_ shippo_(?:test|live)_`.split(
    /\s+/,
  );

/** The part of a webhook URL that comes before its secret. */
const WEBHOOK_PREFIXES = [
  'hooks\\.slack\\.com/(?:services|workflows|triggers)/',
  'discord(?:app)?\\.com/api/webhooks/',
  'webhook\\.office\\.com/webhookb2/',
  'api\\.telegram\\.org/bot',
];

/** A token may follow an escape such as `%3D` or `\n`, and never stands in the middle of a word. */
const TOKEN_PATTERN = new RegExp(
  `(?:\\b|(?<=_|%[\\dA-F]{2}|\\\\[nrt]))(?:(${TOKEN_SHAPES.join('|')})|(?:${TOKEN_PREFIXES.join('|')})([\\w+=-][\\w.+/=-]{18,8000}[\\w=-])|(?:${WEBHOOK_PREFIXES.join('|')})([\\w@:/-]{20,8000}))`,
  'g',
);

const MIN_TOKEN_CHARS = 20;
const IS_TOKEN_CHAR = Array.from({ length: 128 }, (_, code) => /[\w.+/=~%@:\\-]/.test(String.fromCharCode(code)));

/**
 * Yields the words that are long enough to hold a token. It tests each candidate from its far end, and so skips most
 * characters, which a regular expression would not.
 */
function* findLongWords(text: string): Generator<[word: string, index: number]> {
  const isInWord = (index: number): boolean | undefined => {
    const code = text.charCodeAt(index);
    return code < 128 && IS_TOKEN_CHAR[code];
  };
  for (let start = 0; start + MIN_TOKEN_CHARS <= text.length; ) {
    let end = start + MIN_TOKEN_CHARS - 1;
    while (end >= start && isInWord(end)) end--;
    if (end < start) {
      end = start + MIN_TOKEN_CHARS;
      while (end < text.length && isInWord(end)) end++;
      yield [text.slice(start, end), start];
    }
    start = end + 1;
  }
}

export function findTokens(text: string): SecretSpan[] {
  const spans: SecretSpan[] = [];
  for (const [word, index] of findLongWords(text)) {
    TOKEN_PATTERN.lastIndex = 0;
    for (let match = TOKEN_PATTERN.exec(word); match; match = TOKEN_PATTERN.exec(word)) {
      const [whole, unmistakable, afterPrefix, inAddress] = match;
      const isToken = unmistakable ? !/x{12}|X{12}|EXAMPLE$/.test(whole) : looksRandom(afterPrefix ?? inAddress ?? '');
      const end = index + match.index + whole.length;
      if (isToken) spans.push({ start: end - (inAddress ?? whole).length, end, label: 'token' });
    }
  }
  return spans;
}

/** Whether the whole of `value` is a token or a webhook URL. */
export const isToken = (value: string): boolean =>
  findTokens(value).some(({ start, end }) => end === value.length && (start === 0 || /^https:[^?@]*$/.test(value)));
