import { spawnSync } from 'node:child_process'
import { createRequire } from 'node:module'
import { plain } from './plain.js'

const TSC = createRequire(import.meta.url).resolve('typescript/bin/tsc')

/** What a strict `tsc` says about some files. Empty when they pass. */
export function typeErrors(files, flags = [], cwd = '.') {
  const strict = '--noEmit --strict --module nodenext --target es2022'.split(' ')
  const { status, stdout, stderr } = spawnSync(...plain(process.execPath, TSC, ...strict, ...flags, ...files), {
    cwd,
    encoding: 'utf8',
  })
  return status === 0 ? '' : `${stdout}${stderr}` || `tsc ended with ${status}`
}
