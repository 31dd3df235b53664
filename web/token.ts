// The token that the server demands. It is taken out of the address, so that a link to a run or a step grants nothing.

const KEY = 'token';

/** Local storage belongs to this port alone, and lets a link open in another tab. */
export function moveTokenToStorage(): void {
  const token = new URLSearchParams(location.search).get(KEY);
  if (!token) return;
  localStorage.setItem(KEY, token);
  history.replaceState(null, '', location.pathname + location.hash);
}

export const storedToken = (): string => localStorage.getItem(KEY) ?? '';
