// Imports point one way. Each layer may use itself and those in the rows above it.
const LAYERS = [
  ['util/'],
  ['core/'],
  ['formats/'],
  ['workspace/'],
  ['checks/'],
  ['loop/', 'journal/', 'models/'],
  ['memory/', 'tuning/'],
  ['tools/'],
  ['features/'],
  ['drivers/'],
  ['settings/'],
  ['extensions/'],
  ['runtime/'],
  ['runs/'],
  ['views/'],
  ['telemetry/'],
  ['conversation/'],
  ['builtins.ts'],
  ['app.ts'],
  ['engine.ts', 'library.ts'],
  ['tui/', 'acp/', 'inspector/'],
  ['cli/'],
];

const layerRules = LAYERS.flatMap((row, depth) =>
  row.map((layer) => ({
    name: `${layer.replace(/\W.*/, '')}-imports-downwards`,
    severity: 'error',
    from: { path: `^src/${layer}` },
    to: { path: '^src/', pathNot: `^src/(${[layer, ...LAYERS.slice(0, depth).flat()].join('|')})` },
  })),
);

module.exports = {
  forbidden: [
    ...layerRules,
    {
      name: 'features-use-only-each-others-contracts',
      severity: 'error',
      from: { path: '^src/(features/[^/]+)/' },
      to: { path: '^src/(features|tools)/', pathNot: ['^src/$1/', '/contract\\.ts$'] },
    },
    {
      name: 'features-act-through-the-host',
      severity: 'error',
      from: { path: '^src/(checks|features|tools|drivers)/' },
      to: { path: '^(src/(loop|journal|models)/|child_process$|https?$|net$)' },
    },
    { name: 'core-does-no-io', severity: 'error', from: { path: '^src/core/' }, to: { dependencyTypes: ['core'] } },
    { name: 'no-cycles', severity: 'error', from: { pathNot: '^src/core/' }, to: { circular: true } },
    // The contracts refer to each other: a hook gets a host, whose calls run tools, which get a hook's context.
    {
      name: 'no-cycles-of-values-in-core',
      severity: 'error',
      from: { path: '^src/core/' },
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
  ],
  options: { doNotFollow: { path: 'node_modules' }, tsPreCompilationDeps: true },
};
