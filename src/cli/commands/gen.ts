import { Command } from 'commander'
import { readSchemaFolder, syncGenerated } from '../../gen/files.js'
import { generate } from '../../gen/generate.js'
import { note } from '../output.js'

export const gen = new Command('gen')
  .argument('<dir>', "a folder of schemas in Kafka's format")
  .requiredOption('--out <dir>', 'where the TypeScript goes')
  .option('--about', 'put each field\'s "about" text in its doc comment')
  .option('--check', 'write nothing, and fail if writing would change a file')
  .addHelpText('after', '\nExample:\n  kafka-wire gen schemas --out src/generated')
  .action(
    (folder: string, { out, about = false, check = false }: { out: string; about?: boolean; check?: boolean }) => {
      note(
        syncGenerated(
          out,
          generate(readSchemaFolder(folder), { runtime: 'kafka-wire/runtime', withAbout: about }),
          check,
        ),
      )
    },
  )
