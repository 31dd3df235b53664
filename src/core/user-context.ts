// Where Longrein is being used from. Settings and extensions are read from these three.

export interface UserContext {
  /** The real path of the folder that the command was given in. */
  folder: string;
  env: Record<string, string | undefined>;
  /** The data folder, which holds the runs. */
  home: string;
}
