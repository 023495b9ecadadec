// Writes a page's file, and destroys no other.

import { accessSync, constants, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { createGzip } from 'node:zlib'
import { quote } from '../../codec/describe.js'
import { messageOf } from '../../common/message-of.js'
import { UsageError } from '../usage-error.js'

export const MAX_PAGE_BYTES = 20e6
/** The template starts with it. */
const SIGNATURE = '<!doctype html>\n<!-- kafka-wire timeline -->'

function template(): string {
  const root = dirname(createRequire(import.meta.url).resolve('kafka-wire/package.json'))
  return readFileSync(join(root, 'dist/cli/timeline.html'), 'utf8')
}

const isPage = (path: string, size: number): boolean =>
  size <= MAX_PAGE_BYTES && readFileSync(path, 'latin1').startsWith(SIGNATURE)

function writing<Result>(path: string, step: () => Result): Result {
  try {
    return step()
  } catch (error) {
    throw new Error(`${quote(path, 200)} cannot be written: ${messageOf(error)}`, { cause: error })
  }
}

/** Only an empty file or an earlier page may be replaced. */
export function checkPagePath(path: string): void {
  if (/^(-|$)/.test(path)) throw new UsageError(`--html needs the name of a file, and got ${quote(path)}`)
  const stats = writing(path, () => statSync(path, { throwIfNoEntry: false }))
  if (stats && !(stats.isFile() && (stats.size === 0 || writing(path, () => isPage(path, stats.size)))))
    throw new UsageError(
      `--html: ${quote(path, 200)} exists and is not a page of this command, so it is not overwritten`,
    )
  writing(path, () => accessSync(dirname(path), constants.W_OK))
}

export const jsonLine = (value: object): Uint8Array => new TextEncoder().encode(`${JSON.stringify(value)}\n`)

/** In base64 no text of a peer can end the element that holds it. */
export async function pageOf(lines: Uint8Array[]): Promise<string> {
  const packed = await buffer(Readable.from(lines).pipe(createGzip()))
  return `${template()}<script type="text/plain" id="data">${packed.toString('base64')}</script>\n`
}

/** An earlier page stays whole until the new one is. */
export function writePage(path: string, page: string): void {
  checkPagePath(path)
  const partial = `${path}.${process.pid}.partial`
  writing(path, () => {
    try {
      writeFileSync(partial, page, { flag: 'wx' })
      renameSync(partial, path)
    } finally {
      rmSync(partial, { force: true })
    }
  })
}
