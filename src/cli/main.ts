#!/usr/bin/env node

import { CommanderError } from 'commander'
import { messageOf } from '../conn/errors.js'
import { UsageError } from './usage-error.js'
import { complain } from './output.js'
import { createProgram } from './program.js'

// Such as `| head`, which has seen enough.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') complain(`cannot write the output: ${error.message}`)
  process.exit(error.code === 'EPIPE' ? process.exitCode : 1)
})

createProgram()
  .parseAsync()
  .catch((error: unknown) => {
    if (error instanceof CommanderError) return void (process.exitCode = error.exitCode === 0 ? 0 : 2)
    complain(messageOf(error))
    process.exitCode = error instanceof UsageError ? 2 : 1
  })
