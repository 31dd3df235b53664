// The public types, and those of every event, as lines of which each is one thing that a program may rely on.
import ts from 'typescript';

/** Features are lent more than this. The rest is for Longrein's own, and may change. */
const PROMISED = {
  Feature: (name) => !['program', 'uses', 'tallies'].includes(name),
  Tool: (name) => !['inTurn', 'command', 'alias'].includes(name),
  RunState: only('id folder task settings model window steps usage cost elapsed contextTokens answer'),
  Host: only('ask run call record wait signal outputs tree'),
  Outputs: only('size load excerpt'),
  Tree: only('run'),
  Child: only('key task terms settings folder timeoutMs signal'),
  Terms: only('label prompt tools'),
};

function only(names) {
  return (name) => names.split(' ').includes(name);
}

export function shapes() {
  const { config } = ts.readConfigFile('tsconfig.json', ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, '.');
  const entries = { longrein: 'src/index.ts', 'longrein/testing': 'src/testing.ts' };
  // No other package's types reach what is promised, and reading them would take most of the time.
  const isWanted = (path) => !/node_modules\/(?!zod\/|typescript\/|@types\/node\/)/.test(path);
  const host = { ...ts.createCompilerHost(options), fileExists: (path) => isWanted(path) && ts.sys.fileExists(path) };
  const program = ts.createProgram(Object.values(entries), options, host);
  const checker = program.getTypeChecker();
  const lines = new Set();
  const walked = new Set();

  const isOurs = (symbol) =>
    symbol?.declarations?.some((node) => !node.getSourceFile().fileName.includes('node_modules'));
  const isNull = ({ flags }) => flags & ts.TypeFlags.Null;
  const typeOf = (symbol) => checker.getTypeOfSymbol(symbol);

  /** A member of a union goes by its tag, so that a new one changes no other's lines. */
  function tagOf(type) {
    const tags = ['type', 'kind', 'role', 'action'].flatMap((name) => type.getProperty(name) ?? []).map(typeOf);
    const tag = tags.find((each) => each.isStringLiteral());
    return tag ? `(${tag.value})` : '';
  }

  /** A type that has a name is spelled out once, under that. */
  function refer(path, given) {
    const type = given.aliasSymbol?.name === 'Readonly' ? given.aliasTypeArguments[0] : given;
    const isNamed = type.aliasSymbol ? !type.aliasTypeArguments : type.symbol?.flags & ts.SymbolFlags.Interface;
    const symbol = type.aliasSymbol ?? type.symbol;
    if (!isNamed || !isOurs(symbol) || symbol.name === 'Reaction') return spell(path, type);
    lines.add(`${path}: ${symbol.name}`);
    if (!walked.has(symbol)) spellNamed(symbol);
  }

  function spellNamed(symbol) {
    walked.add(symbol);
    if (!['Json', 'JsonObject', 'Draft'].includes(symbol.name))
      spell(`type ${symbol.name}`, checker.getDeclaredTypeOfSymbol(symbol), PROMISED[symbol.name]);
  }

  function spell(path, type, isPromised = (_name) => true) {
    if (type.isUnion()) {
      const given = type.types.filter(({ flags }) => !(flags & (ts.TypeFlags.Undefined | ts.TypeFlags.Void)));
      const present = checker.getNonNullableType(type);
      if (present !== type && present.aliasSymbol && present.aliasSymbol.name !== 'NonNullable' && !given.some(isNull))
        refer(path, present);
      else for (const member of given) refer(`${path}${tagOf(member)}`, member);
    } else if (checker.isArrayType(type) || checker.isTupleType(type)) {
      for (const item of checker.getTypeArguments(type)) refer(`${path}[]`, item);
    } else if (['Promise', 'AsyncIterable'].includes(type.symbol?.name)) refer(path, checker.getTypeArguments(type)[0]);
    else if (type.isIntersection() || (type.flags & ts.TypeFlags.Object && hasParts(type))) {
      for (const signature of type.getCallSignatures()) {
        for (const [index, parameter] of signature.parameters.entries()) refer(`${path}(${index})`, typeOf(parameter));
        refer(`${path}()`, signature.getReturnType());
      }
      for (const member of type.getProperties().filter(({ name }) => isPromised(name)))
        refer(`${path}.${member.name}${member.flags & ts.SymbolFlags.Optional ? '?' : ''}`, typeOf(member));
    } else lines.add(`${path}: ${wordFor(type)}`);
  }

  function wordFor(type) {
    if (type.flags & ts.TypeFlags.BooleanLike) return 'boolean';
    if (type.isTypeParameter() || type.flags & ts.TypeFlags.Conditional) return 'generic';
    return type.symbol?.name.replace('__type', 'object') ?? checker.typeToString(type);
  }

  function hasParts(type) {
    const isLibrarys = type.symbol?.flags & (ts.SymbolFlags.Interface | ts.SymbolFlags.Class) && !isOurs(type.symbol);
    return !isLibrarys && (type.getProperties().length || type.getCallSignatures().length);
  }

  const exported = Object.entries(entries).flatMap(([entry, file]) =>
    checker
      .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))
      .map((alias) => ({ entry, name: alias.name, symbol: checker.getAliasedSymbol(alias) })),
  );
  for (const { entry, name } of exported) lines.add(`export ${entry}: ${name}`);
  for (const { symbol } of exported) if (!(symbol.flags & ts.SymbolFlags.Value)) spellNamed(symbol);
  for (const { name, symbol } of exported)
    if (symbol.flags & (ts.SymbolFlags.Function | ts.SymbolFlags.Variable)) spell(`function ${name}`, typeOf(symbol));

  function findEvents(node) {
    if (ts.isCallExpression(node) && node.expression.getText() === 'defineEvent') {
      const [data, type] = checker.getTypeArguments(checker.getTypeAtLocation(node));
      refer(`event ${type.value}`, data);
    }
    ts.forEachChild(node, findEvents);
  }
  for (const file of program.getSourceFiles()) if (!file.isDeclarationFile) findEvents(file);
  return [...lines];
}
