// The library. Whatever is exported here is promised to every later version, so it is little.

export { message, notice, type RunEvent } from './core/events.ts';
export { defineEvent, defineFeature, deny, type Feature, pause, stop } from './core/feature.ts';
export type { ApprovalRequest } from './core/journal.ts';
export type { Model, ModelRequest, ModelResult } from './core/model.ts';
export { defineTool, type Tool } from './core/tool.ts';
export {
  type ApprovalDecision,
  type ResumeOptions,
  type Run,
  resume,
  type Settings,
  type StartOptions,
  start,
} from './library.ts';
export { BusyError, StorageError, UsageError } from './util/errors.ts';
export type { Report } from './views/report.ts';
