// JSON with comments, for schemas and for bodies that people type.

import { createScanner, getNodeValue, parseTree, printParseErrorCode, type Node, type ParseError } from 'jsonc-parser'

/** The parser recurses, and would overflow the stack a few thousand levels down. */
const MAX_LEVELS = 200

export type Refuse = (message: string) => never

/** The error has a position and none of the text, which may hold a secret. */
export function badJsonAt(text: string, offset: number, problem: string): string {
  const lines = text.slice(0, offset).split(/\r\n?|\n/)
  return `bad JSON at line ${lines.length}, column ${lines.at(-1)!.length + 1}: ${problem}`
}

function refuseDeepNesting(text: string, refuse: Refuse): void {
  const scanner = createScanner(text, true)
  // After a bracket of the wrong kind, the parser goes no level up.
  const closers: string[] = []
  for (scanner.scan(); scanner.getTokenOffset() < text.length; scanner.scan()) {
    const char = text[scanner.getTokenOffset()]
    if (char === '{' || char === '[') closers.push(char === '{' ? '}' : ']')
    else if (char === closers.at(-1)) closers.pop()
    else if (char === '}' || char === ']')
      refuse(badJsonAt(text, scanner.getTokenOffset(), `${closers.at(-1) ?? 'the end'} is expected`))
    if (closers.length > MAX_LEVELS)
      refuse(badJsonAt(text, scanner.getTokenOffset(), `it is nested more than ${MAX_LEVELS} deep`))
  }
}

export function parseJsonText(text: string, refuse: Refuse): { tree: Node; value: unknown } {
  refuseDeepNesting(text, refuse)
  const errors: ParseError[] = []
  const tree = parseTree(text, errors, { allowTrailingComma: true })
  if (errors.length === 0) return { tree: tree!, value: getNodeValue(tree!) }
  const [{ error, offset }] = errors
  const problem = printParseErrorCode(error).replace(/(?<=.)[A-Z]/g, ' $&')
  return refuse(badJsonAt(text, offset, problem.toLowerCase()))
}
