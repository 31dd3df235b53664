// Addresses as a text cites them and as a run opened them, in one form, so that the two can be compared.

const ADDRESS = /https?:\/\/(?:[^\s<>"'`()[\]{}|\\，。；）]|\([\w%.-]*\)|\[[\da-f:]+\]){1,8000}/gi;

export const addressesIn = (text: string): string[] => [
  ...new Set([...text.matchAll(ADDRESS)].map(([found]) => found.replace(/(?<![.,;:!?*_])[.,;:!?*_]+$/, ''))),
];

/** Without what does not tell one page from another. */
export const pageOf = (address: string): string =>
  (URL.canParse(address) ? new URL(address).href : address)
    .replace(/^https?:\/\/(?:www\.)?|#.*/g, '')
    .replace(/\/$/, '');

/** Whether a command that has succeeded has opened its addresses. Without -f, curl succeeds on a page that is not there. */
export const isDownload = (command: string): boolean =>
  /\bwget\s/.test(command) ||
  (command.match(/\bcurl\s[^|;&\n]*/g) ?? []).some((curl) => /\s(?:-[a-zA-Z]*f|--fail)/.test(curl));
