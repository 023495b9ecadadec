// Asks the compiler which of our results it would let pass as which of our arguments.

import ts from 'typescript'

const OPAQUE = /^(Uint8Array|Map|BrokerError|Versions|Date|LongLike|Compression|UnknownTag)/

/**
 * Gives `[source, target]` pairs of paths, such as `['rsp.fetched[].records[]', 'req.produce(3)[]']`. A reader's second
 * overload is named like `rsp.groups#1`.
 */
export function fittingTypes(readers, builders) {
  const program = ts.createProgram(['dist/index.d.ts'], {
    strict: true,
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ES2022,
    types: [],
  })
  const checker = program.getTypeChecker()
  const resolved = (symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol)
  const root = checker.getSymbolAtLocation(program.getSourceFile('dist/index.d.ts'))
  const signaturesOf = (name) => {
    const symbol = name
      .split('.')
      .reduce((outer, key) => resolved(checker.tryGetMemberInModuleExports(key, outer)), root)
    return checker.getTypeOfSymbol(symbol).getCallSignatures()
  }
  function* objectsIn(type, path) {
    if (type.isUnion()) for (const member of type.types) yield* objectsIn(member, path)
    else if (checker.isArrayType(type)) yield* objectsIn(checker.getTypeArguments(type)[0], `${path}[]`)
    else if (
      type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection) &&
      !OPAQUE.test(checker.typeToString(type))
    ) {
      yield [path, type]
      for (const field of type.getProperties())
        yield* objectsIn(checker.getTypeOfSymbol(field), `${path}.${field.name}`)
    }
  }
  const sources = readers.flatMap((overload) => {
    const [name, index = 0] = overload.split('#')
    return [...objectsIn(signaturesOf(name)[index].getReturnType(), overload)]
  })
  const targets = builders.flatMap((name) =>
    signaturesOf(name)[0].parameters.flatMap((parameter, index) => [
      ...objectsIn(checker.getTypeOfSymbol(parameter), `${name}(${index})`),
    ]),
  )
  return sources.flatMap(([source, from]) =>
    targets.filter(([, to]) => checker.isTypeAssignableTo(from, to)).map(([target]) => [source, target]),
  )
}
