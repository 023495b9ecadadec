// The decoders' budget, which `--max-elements` raises for all that a command reads.

import { Option } from 'commander'
import { ELEMENT_BYTES, MAX_DECOMPRESSED_BYTES, MAX_RESPONSE_ELEMENTS, tooManyElements } from '../codec/budget.js'
import { integer } from './arguments.js'

/** Options for the decoders. A process runs one command, so the flag sets them here once. */
export const budget: { maxElements: number | undefined; maxDecompressedBytes: number } = {
  maxElements: undefined,
  maxDecompressedBytes: MAX_DECOMPRESSED_BYTES,
}

export const budgetFlag = (): Option =>
  new Option(
    '--max-elements <n>',
    'how many items one message may have; also allows n times 256 bytes of text or of decompressed records',
  ).argParser((text) => {
    budget.maxElements = integer(1, 2 ** 31)(text)
    budget.maxDecompressedBytes = Math.max(MAX_DECOMPRESSED_BYTES, budget.maxElements * ELEMENT_BYTES)
    return budget.maxElements
  })

/** Whether input that takes so many bytes of heap, such as text that is parsed, fits the budget of one message. */
export function fitsBudget(heapBytes: number): boolean {
  return heapBytes <= Math.max(budget.maxElements ?? 0, MAX_RESPONSE_ELEMENTS) * ELEMENT_BYTES
}

export function checkBudget(subject: string, heapBytes: number): void {
  if (fitsBudget(heapBytes)) return
  throw new Error(`${subject} counts as ${tooManyElements(Math.max(budget.maxElements ?? 0, MAX_RESPONSE_ELEMENTS))}`)
}
