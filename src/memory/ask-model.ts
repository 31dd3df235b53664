// How memory asks a model for a judgement. Callers must cope with any answer, and change nothing on a useless one.

/** Resolves to the model's answer, or to undefined if the request failed. */
export type AskModel = (system: string, text: string) => Promise<string | undefined>;
