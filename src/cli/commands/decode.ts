import { Command, type Option } from 'commander'
import { SIGNATURE_BYTES, isCapture } from '../../capture/containers.js'
import { jsonFlag, secretsFlag } from '../arguments.js'
import { budgetFlag } from '../budget.js'
import { captureDecoder, captureOptions, type CaptureFlags } from '../decode-capture.js'
import { frameOptions, framePrinter, type FrameFlags } from '../frames.js'
import { openInput } from '../input.js'
import { UsageError } from '../usage-error.js'

const EXAMPLES = `
Example:
  kafka-wire decode --explain '0000000a 0012 0000 00000001 ffff'
  kafka-wire decode --summary capture.pcap
  kafka-wire decode capture.pcap --html capture.html
  tcpdump -i any -U -w - port 9092 | kafka-wire decode -`

function refuse(options: readonly Option[], flags: object, reason: string): void {
  const given = options.find((option) => option.attributeName() in flags)
  if (given !== undefined) throw new UsageError(`${given.long} ${reason}`)
}

export const decode = new Command('decode')
  .argument('[input]', 'bytes as a log prints them, a file of such text or of raw bytes, a pcap file, or - for stdin')
  .option('--explain', 'the bytes field by field, as far as a bad frame goes')
  .addOption(budgetFlag())
  .addOption(jsonFlag())
  .addOption(secretsFlag())
  .addHelpText('after', EXAMPLES)
  .action(async (source: string | undefined, flags: FrameFlags & CaptureFlags) => {
    const [printFrames, decodeCapture] = [framePrinter(flags), captureDecoder(flags)]
    const input = await openInput(source, SIGNATURE_BYTES)
    try {
      if (isCapture(input.start)) {
        refuse(frameOptions, flags, 'is for frames, and the input is a packet capture')
        await decodeCapture(input)
      } else {
        if (input.start.length > 0)
          refuse(captureOptions, flags, 'is for packet captures, and the input is no pcap or pcapng file')
        printFrames(await input.readAll())
      }
    } finally {
      input.close()
    }
  })
for (const option of frameOptions) decode.addOption(option.helpGroup('For frames:'))
for (const option of captureOptions) decode.addOption(option.helpGroup('For captures:'))
