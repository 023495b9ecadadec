import { Command, CommanderError } from 'commander'
import { printable } from '../codec/describe.js'
import { messageOf } from '../common/message-of.js'
import { complain, progress } from './output.js'
import { write, writeStderr } from './stdio.js'
import { UsageError } from './usage-error.js'
import { version } from './version.js'

const COMMANDS: Record<string, { description: string; load(): Promise<Command> }> = {
  versions: {
    description: "the broker's APIs and features beside ours, and its likely release",
    load: async () => (await import('./commands/versions.js')).versions,
  },
  send: {
    description: "send a request to the brokers that it needs, and print the response's body as JSON",
    load: async () => (await import('./commands/send.js')).send,
  },
  encode: {
    description: 'print a request as a frame',
    load: async () => (await import('./commands/encode.js')).encode,
  },
  decode: {
    description: 'print frames as JSON, annotate their bytes, or list the exchanges of a packet capture',
    load: async () => (await import('./commands/decode.js')).decode,
  },
  describe: {
    description: "an API's fields, types, versions and defaults, and a body to start from",
    load: async () => (await import('./commands/describe.js')).describe,
  },
  dump: {
    description: "what a broker's files hold, and whether they are damaged",
    load: async () => (await import('./commands/dump.js')).dump,
  },
  proxy: {
    description: 'stand before a cluster, and print each exchange',
    load: async () => (await import('./commands/proxy.js')).proxy,
  },
  serve: {
    description: 'run the mock cluster, and print each exchange',
    load: async () => (await import('./commands/serve.js')).serve,
  },
  replay: {
    description: "send a capture's requests to a cluster, which writes to it, and print where the answers differ",
    load: async () => (await import('./commands/replay.js')).replay,
  },
  probe: {
    description: 'tell how a broker differs from Apache Kafka, on topics and groups that it then removes',
    load: async () => (await import('./commands/probe.js')).probe,
  },
  vectors: {
    description: 'write frames and their values as JSON Lines, to test a codec in any language',
    load: async () => (await import('./commands/vectors.js')).vectors,
  },
  gen: {
    description: 'write typed codecs for your own JSON schemas',
    load: async () => (await import('./commands/gen.js')).gen,
  },
}

/** The commands that are not among `names` are only listed, since loading them all takes longer than most take to run. */
export async function createProgram(names = Object.keys(COMMANDS)): Promise<Command> {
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
  for (const [name, { description, load }] of Object.entries(COMMANDS)) {
    const command = names.includes(name) ? await load() : new Command(name)
    program.addCommand(command.description(description).copyInheritedSettings(program))
  }
  return program
}

export async function run(args: string[]): Promise<void> {
  try {
    await (await createProgram(args)).parseAsync(args, { from: 'user' })
  } catch (error) {
    if (error instanceof CommanderError) return void (process.exitCode = error.exitCode === 0 ? 0 : 2)
    complain(messageOf(error))
    process.exitCode = error instanceof UsageError ? 2 : 1
  } finally {
    // This also flushes stdout.
    progress(undefined)
  }
}
