// Imports point one way. Each layer may use itself and those in the rows above it.
const LAYERS = [
  ['util'],
  ['core'],
  ['formats'],
  ['workspace'],
  ['checks'],
  ['loop', 'journal', 'models'],
  ['memory', 'tuning'],
  ['tools', 'features'],
  ['drivers'],
  ['settings', 'extensions', 'runtime', 'runs'],
  ['views'],
  ['telemetry'],
  ['conversation'],
  ['tui', 'acp', 'inspector'],
  ['cli'],
];

const layerRules = LAYERS.flatMap((row, depth) =>
  row.map((layer) => ({
    name: `${layer}-imports-downwards`,
    severity: 'error',
    from: { path: `^src/${layer}/` },
    to: { path: '^src/', pathNot: `^src/(${[layer, ...LAYERS.slice(0, depth).flat()].join('|')})/` },
  })),
);

module.exports = {
  forbidden: [
    ...layerRules,
    {
      name: 'features-do-not-import-each-other',
      severity: 'error',
      from: { path: '^src/features/([^/]+)/' },
      to: { path: '^src/features/', pathNot: '^src/features/$1/' },
    },
    {
      name: 'features-act-through-the-host',
      severity: 'error',
      from: { path: '^src/(checks|features|tools|drivers)/' },
      to: { path: '^(src/(loop|journal|models)/|child_process$|https?$|net$)' },
    },
    { name: 'core-does-no-io', severity: 'error', from: { path: '^src/core/' }, to: { dependencyTypes: ['core'] } },
    {
      name: 'no-cycles',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
  ],
  options: { doNotFollow: { path: 'node_modules' }, tsPreCompilationDeps: true },
};
