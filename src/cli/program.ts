import { Command, CommanderError } from 'commander'
import { printable } from '../codec/describe.js'
import { messageOf } from '../common/message-of.js'
import { complain, progress } from './output.js'
import { write, writeStderr } from './stdio.js'
import { UsageError } from './usage-error.js'
import { version } from './version.js'

const COMMANDS: Record<string, () => Promise<Command>> = {
  versions: async () => (await import('./commands/versions.js')).versions,
  send: async () => (await import('./commands/send.js')).send,
  encode: async () => (await import('./commands/encode.js')).encode,
  decode: async () => (await import('./commands/decode.js')).decode,
  describe: async () => (await import('./commands/describe.js')).describe,
  dump: async () => (await import('./commands/dump.js')).dump,
  proxy: async () => (await import('./commands/proxy.js')).proxy,
  serve: async () => (await import('./commands/serve.js')).serve,
  probe: async () => (await import('./commands/probe.js')).probe,
  gen: async () => (await import('./commands/gen.js')).gen,
}

/** Given a command's name, it loads only that one. Help and the hint for a wrong name need them all. */
export async function createProgram(name = ''): Promise<Command> {
  const loaders = Object.hasOwn(COMMANDS, name) ? [COMMANDS[name]] : Object.values(COMMANDS)
  const program = new Command('kafka-wire')
    .description("Send, read and test Kafka's wire protocol.")
    .version(version)
    .exitOverride()
    .configureOutput({
      writeOut: write,
      writeErr: writeStderr,
      outputError: (text, write) => write(text.split('\n').map(printable).join('\n')),
    })
    .showHelpAfterError('Add --help for the usage and an example.')
    .addHelpText('after', '\nExample:\n  kafka-wire versions -b 127.0.0.1:9092')
  for (const load of loaders) program.addCommand((await load()).copyInheritedSettings(program))
  return program
}

export async function run(args: readonly string[]): Promise<void> {
  try {
    await (await createProgram(args[0])).parseAsync(args, { from: 'user' })
  } catch (error) {
    if (error instanceof CommanderError) return void (process.exitCode = error.exitCode === 0 ? 0 : 2)
    complain(messageOf(error))
    process.exitCode = error instanceof UsageError ? 2 : 1
  } finally {
    // This also flushes stdout.
    progress(undefined)
  }
}
