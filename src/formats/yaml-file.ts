// Reads a YAML file that a user wrote. The parser is loaded on first use.
import { type Data, linesOf } from './data.ts';
import { readData } from './user-files.ts';

export async function readYamlValue(path: string, maxBytes: number): Promise<Data> {
  const text = readData(path, maxBytes);
  return (await import('./yaml.ts')).yamlData(text, linesOf(text, path));
}
