import { printParseErrorCode, type ParseError } from 'jsonc-parser'

export function badJsonAt(text: string, offset: number, problem: string): string {
  const lines = text.slice(0, offset).split(/\r\n?|\n/)
  return `bad JSON at line ${lines.length}, column ${lines.at(-1)!.length + 1}: ${problem}`
}

/** It gives a place and none of the text, which may hold a secret. */
export function describeParseError(text: string, { error, offset }: ParseError): string {
  return badJsonAt(
    text,
    offset,
    printParseErrorCode(error)
      .replace(/(?<=.)[A-Z]/g, ' $&')
      .toLowerCase(),
  )
}
