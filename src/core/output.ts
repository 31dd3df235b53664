// Reading commands' output for what matters in it.

/** Without what differs between two runs of the same thing: timings, clock times, addresses and where it was stored. */
export const steady = (output: string): string =>
  output.replace(
    /\b\d[\d.]{0,20} ?(?:[nµm]?s|sec(?:onds?)?)\b|duration_ms:? [\d.]+|\b\d\d?:\d\d:\d\d[\d.]*|0x[\da-f]+|\/outputs\/\w+/gi,
    '',
  );
