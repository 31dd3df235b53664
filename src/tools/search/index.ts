// The search tools.
import { defineFeature } from '../../core/feature.ts';
import { find } from './find.ts';
import { grep } from './grep.ts';

export const search = defineFeature({ name: 'search', tools: [grep, find] });
