// All that the package promises, as text: each entry point's exports, the types that they lead to, and the command's flags.

import { readFileSync, writeFileSync } from 'node:fs'
import ts from 'typescript'
import { createProgram } from '../src/cli/program.js'

export const REPORT = 'docs/api-report.txt'

const INTRO = `# The public API of kafka-wire. \`npm run gen:api\` writes this file, and a test fails when it is out of date.
# A line may be added. One that is removed or changed may break a program, which no release is allowed to do.
# A generated struct is one line, without its \`unknownTags?\`. "+ Init" stands for its twin: the same fields, all optional,
# with readonly arrays, Int64 for bigint, and the twins of its structs. Where the twin differs from that, braces say how.
# "api Name" is an Api whose codecs have the types NameRequest and NameResponse, and their twins.`

const printer = ts.createPrinter({ removeComments: true })
const isOurs = (node: ts.Node): boolean => !node.getSourceFile().fileName.includes('node_modules')
const isGenerated = (node: ts.Node): boolean => /\/schemas\/(payloads\/)?codecs\//.test(node.getSourceFile().fileName)

function textOf(node: ts.Node): string {
  const lines = printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile()).split('\n')
  const text = lines.filter((line) => !/^\s*(#private;|private (?!constructor))/.test(line)).join('\n')
  return (ts.isVariableDeclaration(node) ? `const ${text}` : text)
    .replace(/^(export )?(declare )?/, '')
    .replace(/import\("[^"]+"\)\.|\bcodec\./g, '')
}

const fieldsOf = ({ members }: ts.InterfaceDeclaration): string[] => members.map((field) => textOf(field).slice(0, -1))

/** What `fields` has beyond `usual`, and with a minus what it lacks. */
function differences(fields: readonly string[], usual: readonly string[]): string[] {
  const nameOf = (field: string): string => field.split(/\??:/)[0]
  const lacking = usual.map(nameOf).filter((name) => !fields.map(nameOf).includes(name))
  return [...fields.filter((field) => !usual.includes(field)), ...lacking.map((name) => `-${name}`)]
}

function structNamed(name: string, beside: ts.Node): ts.InterfaceDeclaration | undefined {
  return beside
    .getSourceFile()
    .statements.filter(ts.isInterfaceDeclaration)
    .find((struct) => struct.name.text === name)
}

function usualTwinOf(field: string): string {
  return field
    .replace(/\??:/, '?:')
    .replace(/\b(?!Uint8Array|UnknownTag)[A-Z]\w+/, '$&Init')
    .replace(/\bbigint\b/, 'Int64')
    .replace(/\w+\[\]/, 'readonly $&')
}

/** Empty for a twin, which is on the line of its struct, and for a codec that users cannot reach. */
function generatedText(node: ts.Declaration, isExported: boolean): string {
  if (!ts.isInterfaceDeclaration(node)) {
    const usualApi = /^const (\w+): Api<'\1', MessageCodec<(\1Request), \2Init>, MessageCodec<(\1Response), \3Init>>$/
    return isExported ? textOf(node).replace(usualApi, 'api $1') : ''
  }
  const name = node.name.text
  if (name.endsWith('Init') && structNamed(name.replace(/Init$/, ''), node)) return ''
  const fields = fieldsOf(node)
  const line = `${name} { ${differences(fields, ['unknownTags?: UnknownTag[]']).join('; ')} }`
  const twin = structNamed(`${name}Init`, node)
  if (twin === undefined) return line
  const unusual = differences(fieldsOf(twin), fields.map(usualTwinOf))
  return `${line} + Init${unusual.length > 0 ? ` { ${unusual.join('; ')} }` : ''}`
}

class Report {
  private readonly checker: ts.TypeChecker
  private readonly shown = new Set<ts.Symbol>()
  private readonly reached = new Set<ts.Symbol>()

  constructor(checker: ts.TypeChecker) {
    this.checker = checker
  }

  exportsOf(module: ts.Symbol): string[] {
    const exports = this.checker.getExportsOfModule(module).sort((a, b) => (a.name < b.name ? -1 : 1))
    const texts = exports.map((exported) => {
      const symbol = this.resolved(exported)
      const [first] = symbol.declarations!
      if (ts.isSourceFile(first)) {
        if (first.fileName.endsWith('/index.d.ts') || first.fileName.endsWith('/index.ts'))
          return `namespace ${exported.name}, the same as kafka-wire/${exported.name}`
        return [`namespace ${exported.name} {`, ...this.exportsOf(symbol), '}'].join('\n')
      }
      return this.shown.has(symbol) ? exported.name : this.declared(symbol, true)
    })
    return texts.filter(Boolean)
  }

  /** Their names are not promised, and their shapes are. */
  unexported(): string[] {
    const texts: string[] = []
    for (const symbol of this.reached) if (!this.shown.has(symbol)) texts.push(this.declared(symbol))
    return texts.filter(Boolean).sort()
  }

  private resolved(symbol: ts.Symbol): ts.Symbol {
    return symbol.flags & ts.SymbolFlags.Alias ? this.checker.getAliasedSymbol(symbol) : symbol
  }

  private declared(symbol: ts.Symbol, isExported = false): string {
    const { Class, Interface, TypeAlias, Variable } = ts.SymbolFlags
    const visit = (node: ts.Node): void => {
      const used = ts.isIdentifier(node) ? this.checker.getSymbolAtLocation(node) : undefined
      const target = used && this.resolved(used)
      const [first] = target?.declarations ?? []
      if (
        first &&
        target!.flags & (Class | Interface | TypeAlias | Variable) &&
        !ts.isParameter(first) &&
        !ts.isBindingElement(first) &&
        isOurs(first)
      )
        this.reached.add(target!)
      node.forEachChild(visit)
    }
    this.shown.add(symbol)
    symbol.declarations!.forEach(visit)
    return symbol
      .declarations!.map((node) => (isGenerated(node) ? generatedText(node, isExported) : textOf(node)))
      .filter(Boolean)
      .join('\n')
  }
}

const PROGRAM = await createProgram()

function commandLines(): string[] {
  return PROGRAM.commands.flatMap((command) => [
    `${command.name()} ${command.usage().replace('[options]', '').trim()}`.trim(),
    ...command.options.map(
      ({ flags, defaultValue }) => `    ${flags}${defaultValue === undefined ? '' : ` = ${defaultValue}`}`,
    ),
  ])
}

/** From the declarations in `dist`, which are what users get. A test may `edit` each file's text as it is read. */
export function apiReport(edit = (text: string): string => text): string {
  const { exports } = JSON.parse(readFileSync('package.json', 'utf8')) as {
    exports: Record<string, { types?: string }>
  }
  const entries = Object.entries(exports).flatMap(([path, { types }]) =>
    types ? [{ name: `kafka-wire${path.slice(1)}`, types }] : [],
  )
  const options = { module: ts.ModuleKind.NodeNext, types: [] }
  const host = ts.createCompilerHost(options)
  host.readFile = (path) => edit(readFileSync(path, 'utf8'))
  const program = ts.createProgram(
    entries.map(({ types }) => types),
    options,
    host,
  )
  const checker = program.getTypeChecker()
  const report = new Report(checker)
  const sections: [string, string[]][] = entries.map(({ name, types }) => [
    name,
    report.exportsOf(checker.getSymbolAtLocation(program.getSourceFile(types)!)!),
  ])
  sections.push(
    ['Types that the exports use, and that are not exported', report.unexported()],
    ['The command', commandLines()],
  )
  return `${[INTRO, ...sections.map(([title, lines]) => `## ${title}\n\n${lines.join('\n')}`)].join('\n\n')}\n`
}

if (process.argv.includes('--write')) writeFileSync(REPORT, apiReport())
