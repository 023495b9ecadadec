#!/usr/bin/env node

import { flush, write } from './stdio.js'
import { version } from './version.js'

const args = process.argv.slice(2)
// Loading the parser and the core would double the time of this answer.
if (args.length === 1 && args[0] === '--version') {
  write(`${version}\n`)
  flush()
} else void import('./program.js').then(({ run }) => run(args))
