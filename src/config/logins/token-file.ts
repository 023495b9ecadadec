import { readFile } from 'node:fs/promises'
import { KafkaWireError } from '../../codec/errors.js'

/** Reads a token or an assertion. It is read for each use, since a platform such as Kubernetes replaces the file. */
export async function readTokenFile(setting: string, path: string | URL): Promise<string> {
  const failure = (reason: string): KafkaWireError =>
    new KafkaWireError('CREDENTIALS_FAILED', `the file in ${setting} ${reason}`)
  const text = await readFile(path, 'utf8').catch(({ code }: NodeJS.ErrnoException) => {
    // Node's message has the path, where the token itself may stand by mistake.
    throw failure(`cannot be read (${code})`)
  })
  const token = text.trim()
  if (token === '') throw failure('is empty')
  if (/^[!-~]+$/.test(token)) return token
  throw failure('must hold only the token, on one line, in ASCII or UTF-8: look for a "Bearer " before it')
}
