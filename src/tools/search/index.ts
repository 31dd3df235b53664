// The feature that provides the `grep` and `find` tools.
import { defineFeature } from '../../core/feature.ts';
import { findTool } from './find.ts';
import { grepTool } from './grep.ts';

export const search = defineFeature({ name: 'search', tools: [grepTool, findTool] });
