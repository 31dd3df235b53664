// The shapes of the library's types and of the stored events, as lines of the form "path: value".
//
// A path goes into a member with `.name`, an item with `[]`, a parameter with `(0)`, a result with `()` and a tagged member of a
// union with `(tag)`. Only exported types are called by name, so that renaming any other type changes no line.
import ts from 'typescript';

const ENTRIES = { longrein: 'src/index.ts', 'longrein/testing': 'src/testing.ts' };

function loadProgram() {
  const { config } = ts.readConfigFile('tsconfig.json', ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, '.');
  // No other package's types reach what is promised, and reading them would take most of the time.
  const isWanted = (path) => !/node_modules\/(?!zod\/|typescript\/|@types\/node\/)/.test(path);
  const host = { ...ts.createCompilerHost(options), fileExists: (path) => isWanted(path) && ts.sys.fileExists(path) };
  return ts.createProgram(Object.values(ENTRIES), options, host);
}

const isOurs = (symbol) =>
  symbol?.declarations?.some((node) => !node.getSourceFile().fileName.includes('node_modules'));

export function loadShapes() {
  const program = loadProgram();
  const checker = program.getTypeChecker();
  const typeOf = (symbol) => checker.getTypeOfSymbol(symbol);
  const exported = Object.entries(ENTRIES).flatMap(([entry, file]) =>
    checker
      .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))
      .map((alias) => ({ entry, name: alias.name, symbol: checker.getAliasedSymbol(alias) })),
  );
  const types = exported.filter(({ symbol }) => !(symbol.flags & ts.SymbolFlags.Value));
  const functions = exported.filter(({ symbol }) => symbol.flags & (ts.SymbolFlags.Function | ts.SymbolFlags.Variable));
  const exportedName = (type) => types.find(({ symbol }) => symbol === (type.aliasSymbol ?? type.symbol))?.name;

  /** A member of a union goes by its tag, so that a new member changes no other's lines. */
  function tagOf(type) {
    const tags = ['type', 'kind', 'role', 'action'].flatMap((name) => type.getProperty(name) ?? []).map(typeOf);
    const tag = tags.find((each) => each.isStringLiteral());
    return tag ? `(${tag.value})` : '';
  }

  function isOpaque(type) {
    if (!type.isIntersection() && !(type.flags & ts.TypeFlags.Object)) return true;
    return type.symbol?.flags & (ts.SymbolFlags.Interface | ts.SymbolFlags.Class) && !isOurs(type.symbol);
  }

  function wordFor(type) {
    if (type.flags & ts.TypeFlags.BooleanLike) return 'boolean';
    if (type.flags & (ts.TypeFlags.TypeParameter | ts.TypeFlags.Conditional | ts.TypeFlags.Substitution))
      return 'generic';
    return type.symbol?.name ?? checker.typeToString(type);
  }

  /** The lines of `root` and of what is in it, as far as `isWanted` accepts their paths. */
  function linesOf(rootPath, root, isWanted = (_path) => true) {
    function spell(path, type, outer) {
      if (!isWanted(path)) return [];
      const name = outer.length > 0 && exportedName(checker.getNonNullableType(type));
      if (name) return [`${path}: ${name}`];
      if (outer.includes(type)) return [`${path}: recursive`];
      const inner = (step, part) => spell(path + step, part, [...outer, type]);

      if (type.isUnion()) {
        const members = type.types.filter(({ flags }) => !(flags & (ts.TypeFlags.Undefined | ts.TypeFlags.Void)));
        return members.flatMap((member) => inner(members.length > 1 ? tagOf(member) : '', member));
      }
      if (checker.isArrayType(type) || checker.isTupleType(type))
        return checker.getTypeArguments(type).flatMap((item) => inner('[]', item));
      if (['Promise', 'AsyncIterable'].includes(type.symbol?.name)) return inner('', checker.getTypeArguments(type)[0]);
      if (isOpaque(type)) return [`${path}: ${wordFor(type)}`];

      const calls = type
        .getCallSignatures()
        .flatMap((signature) => [
          ...signature.parameters.flatMap((parameter, index) => inner(`(${index})`, typeOf(parameter))),
          ...inner('()', signature.getReturnType()),
        ]);
      const members = type
        .getProperties()
        .flatMap((member) =>
          inner(`.${member.name}${member.flags & ts.SymbolFlags.Optional ? '?' : ''}`, typeOf(member)),
        );
      return [`${path}: ${type.getCallSignatures().length ? 'function' : 'object'}`, ...calls, ...members];
    }
    return spell(rootPath, root, []);
  }

  /** The calls of `defineEvent` in `node`. */
  function eventDefinitions(node) {
    const found = ts.isCallExpression(node) && node.expression.getText() === 'defineEvent' ? [node] : [];
    ts.forEachChild(node, (child) => void found.push(...eventDefinitions(child)));
    return found;
  }

  return {
    exports: exported.map(({ entry, name }) => `export ${entry}: ${name}`),

    library: (isWanted) => [
      ...types.flatMap(({ name, symbol }) =>
        linesOf(`type ${name}`, checker.getDeclaredTypeOfSymbol(symbol), isWanted),
      ),
      ...functions.flatMap(({ name, symbol }) => linesOf(`function ${name}`, typeOf(symbol), isWanted)),
    ],

    /** The core's events, and the data of those that features define. */
    events() {
      const runEvent = checker.getDeclaredTypeOfSymbol(types.find(({ name }) => name === 'RunEvent').symbol);
      const sources = program.getSourceFiles().filter((file) => !file.isDeclarationFile);
      const ofFeatures = sources.flatMap(eventDefinitions).flatMap((node) => {
        const [data, type] = checker.getTypeArguments(checker.getTypeAtLocation(node));
        return linesOf(`event(${type.value}).data`, data);
      });
      return [...linesOf('event', runEvent), ...ofFeatures];
    },
  };
}
