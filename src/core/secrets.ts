// Masking secrets: the values of known keys, and anything in the shape of a well-known token.

export const isSecretName = (name: string): boolean =>
  /(?:^|_)(?:TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)|CREDENTIALS?|(?:API|ACCESS|PRIVATE|SECRET)_?KEY)(?:_|$)|_KEY$|^OTEL_\w*HEADERS$/i.test(
    name,
  );

const SHAPES = [
  '(?<![a-z]{2})sk-(?:ant-|proj-|or-)[\\w-]{20,}',
  '\\bsk-[A-Za-z\\d]{32,}',
  '\\b[sr]k_(?:live|test)_\\w{20,}',
  'gh[pousr]_[A-Za-z\\d]{30,}',
  'github_pat_\\w{30,}',
  'glpat-[\\w-]{20,}',
  'npm_[A-Za-z\\d]{36}',
  'pypi-AgE[\\w-]{40,}',
  '\\bhf_[A-Za-z]{30,}',
  'xox[abeprs]-[\\w-]{20,}',
  '\\bAIza[\\w-]{35}',
  '\\bA[KS]IA[A-Z\\d]{16}\\b',
  '\\beyJ[\\w-]{10,2000}\\.eyJ[\\w-]{10,4000}\\.[\\w-]{20,}',
];
const TOKENS = new RegExp(SHAPES.join('|'), 'g');
/** Short ones, such as postgres:postgres, are the examples of every README. */
const URL_PASSWORDS = /(:\/\/[\w.%-]{0,64}:)(?=[^\s@/]*\d)[^\s@/${}<>]{10,200}(?=@)/g;
const PRIVATE_KEYS = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\s\S]{0,8000}?(?:-----END |$)/g;

/** Shorter values, and paths, turn up in ordinary text. */
const isMaskable = (value: string): boolean => value.length >= 12 && !/^[/~.]|\s/.test(value) && /\d/.test(value);

export const MASK = /\[masked secret: [\w ]+\]/;

export interface Masker {
  all(text: string): string;
  /** For what a model writes. A token that it makes up for a test is no secret, and must arrive as written. */
  known(text: string): string;
}

/** `secrets` are pairs of a name and a value. */
export function maskerOf(secrets: Iterable<[string, string]>): Masker {
  const values = [...secrets].filter(([, value]) => isMaskable(value)).sort(([, a], [, b]) => b.length - a.length);
  const known = (text: string): string =>
    values.reduce(
      (masked, [name, value]) => masked.replaceAll(value, `[masked secret: ${name.replace(/\W/g, '_')}]`),
      text,
    );
  return {
    known,
    all: (text) =>
      known(text)
        .replace(TOKENS, '[masked secret: token]')
        .replace(URL_PASSWORDS, '$1[masked secret: password]')
        .replace(PRIVATE_KEYS, (key) => key.replace(/[A-Za-z\d+/=]{20,}/g, '[masked secret: private key]')),
  };
}

/** Every string within `value`. */
export function masked<T>(value: T, mask: (text: string) => string): T {
  if (typeof value === 'string') return mask(value) as T;
  if (Array.isArray(value)) return value.map((item) => masked(item, mask)) as T;
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, masked(field, mask)])) as T;
}
