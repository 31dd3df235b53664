// Workspaces that hold a graph.
import { project, USUAL_PERMISSION } from './project.ts';

export const graph = (yaml, permission = USUAL_PERMISSION) => project({ 'job.yaml': yaml }, permission);
export const nodes = (...all) => `nodes:\n${all.map((node) => `  - ${JSON.stringify(node)}\n`).join('')}`;
export const lines = (work, name) => work.read(name)?.trim().split('\n') ?? [];
