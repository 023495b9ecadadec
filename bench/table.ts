/** Three significant digits, with thousands separated. */
export function figure(value: number | undefined): string {
  return value === undefined || !Number.isFinite(value)
    ? ''
    : value.toLocaleString('en', { maximumSignificantDigits: 3 })
}

export function printRow(cells: readonly string[]): void {
  console.log(`| ${cells.join(' | ')} |`)
}

/** Starts a Markdown table, whose rows are printed as they are measured. */
export function printHeading(cells: readonly string[]): void {
  console.log()
  printRow(cells)
  printRow(cells.map((_, column) => (column === 0 ? '---' : '--:')))
}
