// Undoes the ways in which gateways repeat a call's arguments while they stream them.
import { parseJson } from '../../util/json.ts';

/**
 * `joined` is what the `fragments` add up to. If that is no JSON, the server may have sent `{}` before the arguments,
 * sent them more than once, or begun them anew in each fragment. Anything else is returned as it is.
 */
export function withoutRepeats(joined: string, fragments: readonly string[]): string {
  if (parseJson(joined) !== undefined) return joined;
  const text = joined.replace(/^\s*\{\}\s*(?=\{)/, '');
  const last = fragments.at(-1) ?? '';
  // Of only two fragments, the second may as well be a nested object in arguments that stop short.
  const isCumulative = fragments.length > 2 && fragments.every((fragment) => last.startsWith(fragment));
  // A text that repeats itself is found again in its double before its own end.
  const once = isCumulative ? last : text.slice(0, (text + text).indexOf(text, 1));
  return once.startsWith('{') && parseJson(once) !== undefined ? once : joined;
}
