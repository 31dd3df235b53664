// `npm test` takes a seeded sample of each long sweep, and `npm run test:crash` the whole of it.
export const IS_THOROUGH = Boolean(process.env.THOROUGH);

/** So many of them, evenly spread. */
export const sampleOf = (all, size) =>
  IS_THOROUGH
    ? all
    : Array.from({ length: size }, (_, index) => all[Math.floor(((index + 1) * all.length) / (size + 1))]);
