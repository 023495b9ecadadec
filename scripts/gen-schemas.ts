import { resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import { readSchemaFolder, syncGenerated } from '../src/gen/files.js'
import { generate, type GeneratedFiles } from '../src/gen/generate.js'
import { generateKafkaSchemas } from './kafka-schemas.js'
import { generateMockConfigs } from './mock-configs.js'

const USAGE = `Usage:
  npm run gen                               write src/schemas and the mock's settings from Apache Kafka's jars
  npm run gen -- DIR --out DIR [--about]    write codecs for the JSON schemas in a folder of yours

  --about    put each field's "about" text in its doc comment
  --check    write nothing, and fail if writing would change a file`

const OPTIONS = {
  out: { type: 'string' },
  about: { type: 'boolean', default: false },
  check: { type: 'boolean', default: false },
  help: { type: 'boolean', short: 'h', default: false },
} as const

function exitWithUsage(problem: string): never {
  console.error(`${problem}\n\n${USAGE}`)
  process.exit(2)
}

function readArguments(): ReturnType<typeof parseArgs<{ options: typeof OPTIONS; allowPositionals: true }>> {
  try {
    return parseArgs({ options: OPTIONS, allowPositionals: true })
  } catch (error) {
    return exitWithUsage((error as Error).message)
  }
}

/** npm runs a script in the package's folder, and a path that was typed counts from where it was typed. */
function typedPath(path: string): string {
  return resolve(process.env.npm_lifecycle_event === 'gen' ? (process.env.INIT_CWD ?? '.') : '.', path)
}

async function main(): Promise<void> {
  const { values, positionals } = readArguments()
  if (values.help) return console.log(USAGE)
  if (positionals.length > 1) exitWithUsage('Give one folder of schemas.')
  const [source] = positionals
  if (source !== undefined && values.out === undefined) exitWithUsage('Say with --out where the code goes.')
  if (source === undefined && values.about) exitWithUsage('--about is for a folder of your own schemas.')

  const files: GeneratedFiles =
    source === undefined
      ? await generateKafkaSchemas()
      : generate(readSchemaFolder(typedPath(source)), { runtime: 'kafka-wire/runtime', withAbout: values.about })
  const out =
    values.out === undefined ? fileURLToPath(new URL('../src/schemas', import.meta.url)) : typedPath(values.out)
  console.error(syncGenerated(out, files, values.check))
  if (values.out !== undefined) return
  const configs = fileURLToPath(new URL('../src/mock/configs', import.meta.url))
  console.error(syncGenerated(configs, await generateMockConfigs(), values.check))
}

main().catch((error: Error) => {
  console.error(error.message)
  process.exitCode = 1
})
