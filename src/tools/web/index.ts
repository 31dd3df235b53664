// The tools for the web: `fetch` and `web_search`.

import { defineBuiltin } from '../../core/builtin-feature.ts';
import type { UserContext } from '../../core/user-context.ts';
import { createFetchTool } from './fetch.ts';
import { createSearchTool } from './search.ts';
import { findSearchService } from './search-services.ts';

export const web = defineBuiltin({
  name: 'web',
  open({ place }: { place: Pick<UserContext, 'env'> }) {
    const search = findSearchService(place.env);
    return {
      prompt: search
        ? 'tool_call has web_search {query} and fetch {url}.'
        : 'tool_call has fetch {url}, but no web search.',
      tools: [createFetchTool(), createSearchTool(search)],
    };
  },
});
