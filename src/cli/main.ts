#!/usr/bin/env node

import { CommanderError } from 'commander'
import { messageOf } from '../common/message-of.js'
import { UsageError } from './usage-error.js'
import { complain, progress } from './output.js'
import { createProgram } from './program.js'

createProgram()
  .parseAsync()
  .catch((error: unknown) => {
    if (error instanceof CommanderError) return void (process.exitCode = error.exitCode === 0 ? 0 : 2)
    complain(messageOf(error))
    process.exitCode = error instanceof UsageError ? 2 : 1
  })
  // This also flushes stdout.
  .finally(() => progress(undefined))
