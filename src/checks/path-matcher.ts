// Matches paths against the patterns that a user writes, as in `--protect`.
import picomatch from 'picomatch';
import { globReadings } from '../util/globs.ts';

/** A pattern without a slash matches at any depth, and one that matches a directory matches everything in it. */
export function createPathMatcher(patterns: readonly string[] = []): (path: string) => boolean {
  const literals = patterns.map((pattern) => pattern.replace(/^\.\/|\/$/g, ''));
  const globs = literals
    .flatMap(globReadings)
    .flatMap((pattern) => (pattern.includes('/') ? [pattern] : [pattern, `**/${pattern}`]));
  const matchesGlob = picomatch([...globs, ...globs.map((glob) => `${glob}/**`)], { dot: true });
  return (path) => literals.includes(path) || matchesGlob(path);
}
