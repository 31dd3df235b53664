// Asking a model for a judgement on memory. Any answer may come, and a useless one means "change nothing".

/** Nothing, if the model failed. */
export type Ask = (system: string, text: string) => Promise<string | undefined>;
