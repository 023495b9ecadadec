import { Command } from 'commander'
import type { Api } from '../../codec/api.js'
import { int32At, isBytes } from '../../codec/bytes.js'
import type { KafkaRecord } from '../../codec/records/types.js'
import { decodeRequest, type DecodedRequest } from '../../frame/decode-request.js'
import { decodeResponse } from '../../frame/decode-response.js'
import { SIZE_BYTES } from '../../frame/frame-size.js'
import { explain } from '../../inspect/explain.js'
import { toJson } from '../../inspect/json.js'
import type { Span } from '../../inspect/spans.js'
import { apiByKey } from '../../schemas/codecs/api-table.js'
import { errorName } from '../../schemas/errors.js'
import { checkVersion, findApi, jsonFlag, secretsFlag, versionFlag, type OutputFlags } from '../arguments.js'
import { readBytes } from '../input.js'
import { color, complain, hexOf, jsonText, print, printJson, showData } from '../output.js'
import { UsageError } from '../usage-error.js'

interface Flags extends OutputFlags {
  response?: string
  apiVersion?: number
  explain?: boolean
}

type Asked = { api: Api; version: number } | undefined

const SHOWN_BYTES = 8
const SHOWN_CHARS = 200

/** What is left after the last whole frame counts as one too, so that its fault is shown. */
function* framesIn(bytes: Uint8Array): Generator<[start: number, frame: Uint8Array]> {
  for (let at = 0; at < bytes.length;) {
    const size = int32At(bytes, at)
    const end = size <= 0 ? bytes.length : at + SIZE_BYTES + size
    yield [at, bytes.subarray(at, end)]
    at = end
  }
}

function showValue({ path, value, hidden }: Span): string {
  if (hidden) return String(value)
  if (isBytes(value)) return showData(value.subarray(0, SHOWN_CHARS * 2))
  if (Array.isArray(value))
    return (value as KafkaRecord[])
      .slice(0, 50)
      .map((record) => `${showData(record.key)} = ${showData(record.value)}`)
      .join(', ')
  if (typeof value !== 'number') return typeof value === 'string' ? jsonText(value) : String(value)
  const meaning = /errorCode$/i.test(path)
    ? errorName(value)
    : /apiKey$/i.test(path)
      ? apiByKey(value)?.name
      : undefined
  return meaning === undefined ? String(value) : `${value} (${meaning})`
}

async function printSpans(frame: Uint8Array, spans: readonly Span[]): Promise<void> {
  const shown = spans.filter(({ start, end }) => end > start)
  const pathWidth = Math.min(
    60,
    shown.reduce((most, { path }) => Math.max(most, path.length), 0),
  )
  for (const span of shown) {
    const { path, start, end, hidden, error } = span
    const pairs = hidden
      ? '** '.repeat(3).trim()
      : hexOf(frame.subarray(start, Math.min(end, start + SHOWN_BYTES))).replace(/..(?!$)/g, '$& ')
    const value = showValue(span)
    const cells = [
      color.dim(String(start).padStart(String(frame.length).length)),
      (end - start > SHOWN_BYTES && !hidden ? `${pairs} +${end - start - SHOWN_BYTES}` : pairs).padEnd(
        SHOWN_BYTES * 3 + 4,
      ),
      (error ? color.red : path.endsWith(')') ? color.dim : color.cyan)(path.padEnd(pathWidth)),
      value.length > SHOWN_CHARS ? `${value.slice(0, SHOWN_CHARS)}...` : value,
    ]
    await print(cells.join('  '))
  }
}

async function explainFrame(frame: Uint8Array, asked: Asked, { json, secrets }: Flags): Promise<string[]> {
  const spans = explain(frame, asked, { secrets })
  if (json)
    await printJson(
      spans.map(({ error, ...span }) => ({ ...span, error: error?.message })),
      true,
    )
  else await printSpans(frame, spans)
  return spans.flatMap(({ error }) => error?.message ?? [])
}

function jsonOf(frame: Uint8Array, asked: Asked, { secrets }: Flags): object {
  if (asked !== undefined) {
    const { body, ...header } = decodeResponse(asked, frame)
    return {
      api: asked.api.name,
      version: asked.version,
      ...header,
      body: toJson(asked.api.response, body as never, { secrets }),
    }
  }
  const { api, version, correlationId, clientId, headerTags, body } = decodeRequest(frame) as DecodedRequest<Api>
  return {
    api: api.name,
    version,
    correlationId,
    clientId,
    headerTags,
    body: toJson(api.request, body as never, { secrets }),
  }
}

async function faultsOfPrinting(frame: Uint8Array, asked: Asked, flags: Flags): Promise<string[]> {
  if (flags.explain) return explainFrame(frame, asked, flags)
  try {
    await printJson(jsonOf(frame, asked, flags), flags.json)
    return []
  } catch (error) {
    return [`${(error as Error).message}; --explain shows how far it can be read`]
  }
}

export const decode = new Command('decode')
  .description('print frames as JSON, or annotate their bytes')
  .argument('[frames]', 'hex, a file of hex or raw bytes, or - for stdin')
  .option('--response <api>', 'they are responses of this API, and not requests')
  .addOption(versionFlag('required with --response'))
  .option('--explain', 'the bytes field by field, as far as a bad frame goes')
  .addOption(jsonFlag())
  .addOption(secretsFlag())
  .addHelpText('after', "\nExample:\n  kafka-wire decode --explain '0000000a 0012 0000 00000001 ffff'")
  .action(async (source: string | undefined, flags: Flags) => {
    if (flags.response === undefined && flags.apiVersion !== undefined)
      throw new UsageError('--api-version goes with --response: a request says its own')
    const api = flags.response === undefined ? undefined : findApi(flags.response)
    const asked = api && { api, version: checkVersion(api, flags.apiVersion) }
    for (const [start, frame] of framesIn(await readBytes(source))) {
      if (start > 0 && flags.explain && !flags.json) await print('')
      for (const fault of await faultsOfPrinting(frame, asked, flags))
        complain(start === 0 ? fault : `in the frame at byte ${start}: ${fault}`)
    }
  })
