// Repairs the no-break spaces that text gets when it is copied from a web page, and that no parser takes for spaces.

const NO_BREAK_SPACE = '\u00a0';

export const repairSpaces = (text: string): string => text.replaceAll(NO_BREAK_SPACE, ' ');

/** For JSON, where strings are always quoted: a no-break space inside one may be intended, so it is kept. */
export function repairSpacesOutsideStrings(text: string): string {
  if (!text.includes(NO_BREAK_SPACE)) return text;
  let isInString = false;
  // An escape is matched as a whole, so that \" does not end a string.
  return text.replace(/\\.|["\n\u00a0]/g, (match) => {
    if (match === '"') isInString = !isInString;
    else if (match === '\n') isInString = false;
    return match === NO_BREAK_SPACE && !isInString ? ' ' : match;
  });
}
