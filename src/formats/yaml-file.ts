// Reads a YAML file that a user wrote. The parser is loaded on first use.
import { createLineLocator, type ParsedData } from './data.ts';
import { readDataText } from './user-files.ts';

export async function readYamlFile(path: string, maxBytes: number): Promise<ParsedData> {
  const text = readDataText(path, maxBytes);
  return (await import('./yaml.ts')).parseYamlData(text, createLineLocator(text, path));
}
