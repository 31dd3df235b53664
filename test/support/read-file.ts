// A program that reads the file of a kind in its working folder, and prints why it is refused.
import { UsageError } from '../../src/util/errors.ts';
import { read } from './readers.ts';

await read(process.argv[2], process.cwd()).catch((error) => {
  if (!(error instanceof UsageError)) throw error;
  console.log(error.message);
});
