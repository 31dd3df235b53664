// A file of the user's set-up that Longrein has found, as `doctor` lists it.

export interface SetupFile {
  path: string;
  use: 'used' | 'partly used' | 'not used';
  /** What is left out and why, or when the file applies. */
  detail?: string;
}
