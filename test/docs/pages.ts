// The Markdown pages that users read.
import { readdirSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';

const manual = readdirSync('docs', { recursive: true }).map((name) => `docs/${name}`);

export const MANUAL_PAGES = manual.filter((name) => name.endsWith('.md')).sort();
export const ALL_PAGES = ['README.md', 'AGENTS.md', 'CHANGELOG.md', 'packages/cluster/README.md', ...MANUAL_PAGES];

export const readPage = (page) => readFileSync(page, 'utf8');

/** Fails if the page differs from `text`. With `vitest -u`, it rewrites the page instead. */
export const expectPage = (page, text) => expect(text).toMatchFileSnapshot(`../../${page}`);
