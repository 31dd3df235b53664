// Reading a YAML file that a user wrote, so that every error can name its line.
import { linesOf } from './formats/data.ts';
import type { YamlData } from './formats/yaml.ts';
import { readWritten } from './user-files.ts';

export async function readYamlValue(path: string, largest: number): Promise<YamlData> {
  const text = readWritten(path, largest);
  return (await import('./formats/yaml.ts')).yamlData(text, linesOf(text, path));
}
