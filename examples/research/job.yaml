# Start the eight made-up sites with "node sites.mjs", and then, with a model set up:
#   longrein graph job.yaml --allow-host 127.0.0.1:8310
task: competitor_research
goal: Compare the eight note-taking apps that are listed at http://127.0.0.1:8310/
constraints:
  - min_competitors: 8
  - min_dimensions: 3
  - max_duration: 2h
  - require_sources: true
nodes:
  - { id: collect, action: gather_competitor_list, output: competitors }
  - id: research
    action: research_each
    input: competitors
    foreach: true
    output: findings
    fallback: { on_timeout: reduce_dimensions, on_failure: retry_then_skip, on_missing_data: mark_incomplete }
  - { id: synthesize, action: generate_report, input: findings, output: report }
edges:
  - collect -> research
  - research -> synthesize
