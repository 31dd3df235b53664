// Addresses as a text cites them and as a run opened them, in one form, so that the two can be compared.

const ADDRESS = /https?:\/\/(?:[^\s<>"'`()[\]{}|\\，。；）]|\([\w%.-]*\)|\[[\da-f:]+\])+/gi;

export const addressesIn = (text: string): string[] => [
  ...new Set([...text.matchAll(ADDRESS)].map(([found]) => found.replace(/[.,;:!?*_]+$/, ''))),
];

/** Without what does not tell one page from another. */
export const pageOf = (address: string): string =>
  (URL.canParse(address) ? new URL(address).href : address)
    .replace(/^https?:\/\/(?:www\.)?|#.*/g, '')
    .replace(/\/$/, '');
