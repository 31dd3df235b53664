// Formats numbers, times and links for the page.
import { formatDollars } from '../src/util/text.ts';

export const formatCost = (cost: number | undefined): string => (cost === undefined ? '–' : formatDollars(cost));

/** Such as 12.3K. */
export const formatCompact = (number: number): string =>
  new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 }).format(number);

export function formatAgo(at: number): string {
  const minutes = Math.floor((Date.now() - at) / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes} min ago`;
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours} h ago` : `${Math.floor(hours / 24)} days ago`;
}

/** Joins the details that are present into one line. */
export const joinDetails = (details: (string | false | undefined)[]): string => details.filter(Boolean).join(' · ');

/** `place` is a step or a tab. With an empty id, this links to the list of runs. */
export const runHref = (id: string, place?: number | string): string =>
  place === undefined ? `#/${id}` : `#/${id}/${place}`;

/** The class that gives a status its colour. */
export const statusClass = (status: string): string => `is-${status.replaceAll(' ', '-')}`;
