import { fstatSync, openSync, readSync } from 'node:fs'
import { basename, dirname, resolve } from 'node:path'
import { Command } from 'commander'
import { jsonFlag, type OutputFlags } from '../arguments.js'
import { fileFault } from '../input.js'
import { complain, jsonText, note, print, progress } from '../output.js'
import { PAYLOAD_DECODERS, batchJson, batchText } from '../record-text.js'
import { itemsOf, type Read } from '../segment.js'

function openSegment(path: string): { read: Read; size: number } {
  const guarded = <Result>(step: () => Result): Result => {
    try {
      return step()
    } catch (error) {
      throw fileFault(path, error)
    }
  }
  const file = path === '-' ? 0 : guarded(() => openSync(path, 'r'))
  return {
    read: (bytes, at) => guarded(() => readSync(file, bytes, at, bytes.length - at, null)),
    size: fstatSync(file).size,
  }
}

export const dump = new Command('dump')
  .description('the batches and records of a log segment')
  .argument('<file>', 'a .log file, or - for stdin')
  .option(
    '--topic <name>',
    `whose records they are, for ${[...PAYLOAD_DECODERS.keys()].join(' and ')}; by default the folder's name tells`,
  )
  .addOption(jsonFlag())
  .addHelpText('after', '\nExample:\n  kafka-wire dump orders-0/00000000000000000000.log')
  .action(async (path: string, { topic, json }: OutputFlags & { topic?: string }) => {
    if (/\.(index|timeindex|txnindex|snapshot)$/.test(path))
      throw new Error('that file holds no batches: give the .log file beside it')
    const decoder = PAYLOAD_DECODERS.get(topic ?? basename(dirname(resolve(path))).replace(/-\d+$/, ''))
    const { read, size: total } = openSegment(path)
    // Through a pipe the records may reach the same terminal.
    const showsProgress = total > 0 && fstatSync(process.stdout.fd).isFile()
    for (const item of itemsOf(read)) {
      const { position, size } = item
      if (showsProgress) progress(`${Math.floor((position * 100) / total)}% of ${Math.ceil(total / 2 ** 20)} MiB`)
      if ('batch' in item) await print((json ? batchJson : batchText)(item.batch, position, size, decoder))
      else if ('zeros' in item) note(`the last ${size} bytes are zeros, as in a segment that was preallocated`)
      else {
        if (json) await print(jsonText({ position, size, error: item.problem }))
        complain(`at byte ${position}, ${item.problem}; ${size} bytes are skipped`)
      }
    }
    progress(undefined)
  })
