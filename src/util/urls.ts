// Finds and normalizes URLs, so that those that a text cites can be compared with those that a run opened.

const URL_PATTERN = /https?:\/\/(?:[^\s<>"'`()[\]{}|\\，。；）]|\([\w%.-]*\)|\[[\da-f:]+\]){1,8000}/gi;

export const extractUrls = (text: string): string[] => [
  ...new Set([...text.matchAll(URL_PATTERN)].map(([found]) => found.replace(/(?<![.,;:!?*_])[.,;:!?*_]+$/, ''))),
];

/**
 * Drops the parts that do not distinguish one page from another: the scheme, www, the fragment and a trailing slash.
 */
export const normalizePageUrl = (url: string): string =>
  (URL.canParse(url) ? new URL(url).href : url).replace(/^https?:\/\/(?:www\.)?|#.*/g, '').replace(/\/$/, '');

/**
 * Whether the success of `command` shows that its URLs were fetched. Without -f, curl also succeeds on an HTTP error.
 */
export const isVerifiedDownload = (command: string): boolean =>
  /\bwget\s/.test(command) ||
  (command.match(/\bcurl\s[^|;&\n]*/g) ?? []).some((curl) => /\s(?:-[a-zA-Z]*f|--fail)/.test(curl));

export const isHttpUrl = (text: string): boolean => /^https?:\/\//i.test(text) && URL.canParse(text);

/** Appends `path` to a URL, or to a URL's path, that does not end in it yet. */
export function withPathSuffix(url: string, path: string): string {
  const root = url.replace(/\/+$/, '');
  return root.endsWith(path) ? root : root + path;
}
