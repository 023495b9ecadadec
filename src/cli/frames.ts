// How `decode` prints frames that were pasted or saved.

import { Option } from 'commander'
import type { Api } from '../codec/api.js'
import { int16At, int32At } from '../codec/bytes.js'
import type { Deviation } from '../codec/deviations.js'
import { DecodeError } from '../codec/errors.js'
import { messageOf } from '../common/message-of.js'
import { apiOfRequest, decodeRequest, type DecodedRequest } from '../frame/decode-request.js'
import { decodeResponse } from '../frame/decode-response.js'
import { PRODUCE_KEY } from '../frame/request.js'
import { checkVersion, findApi, versionFlag, type OutputFlags } from './arguments.js'
import { bodyJson, errorsIn, type Asked } from './body-json.js'
import { complain, note, print, printJson } from './output.js'
import { FORMATS, readPaste, type Format } from './paste.js'
import { framesIn } from './pastes/framing.js'
import type { Stream } from './pastes/packets.js'
import { responseHint } from './response-hint.js'
import { printExplanation } from './span-text.js'
import { UsageError } from './usage-error.js'
import { Warnings } from './warnings.js'
import { checkFrameFits } from './weight.js'

export interface FrameFlags extends OutputFlags {
  response?: string
  apiVersion?: number
  explain?: boolean
  format?: Format
}

const UNPAIRED = 'its request is not in the paste, so give --response and --api-version'

type Warn = (deviation: Deviation) => void

/** How to read a frame. `isPaired` says that `asked` is from a request in the same paste. */
interface Role {
  asked?: Asked
  isPaired?: boolean
}

function jsonOf(frame: Uint8Array, { asked, isPaired }: Role, { secrets, json }: FrameFlags, warn: Warn): object {
  checkFrameFits(frame, asked, { json: true })
  if (asked !== undefined) {
    const { body, deviations, ...header } = decodeResponse(asked, frame, { lenient: true })
    deviations?.forEach(warn)
    return {
      api: asked.api.name,
      version: asked.version,
      response: isPaired,
      ...header,
      body: bodyJson(asked, 'response', body, { secrets, errorNames: !json }),
      errors: json && !errorsIn(body).next().done ? errorsIn(body) : undefined,
    }
  }
  const request = decodeRequest(frame, { lenient: true }) as DecodedRequest<Api>
  const { api, version, correlationId, clientId, headerTags, body, deviations } = request
  deviations?.forEach(warn)
  return {
    api: api.name,
    version,
    correlationId,
    clientId,
    headerTags,
    body: bodyJson(request, 'request', body, { secrets }),
  }
}

/** A frame that is only too large is not malformed. */
function printFrame(
  frame: Uint8Array,
  role: Role,
  flags: FrameFlags,
  warn: Warn,
): { faults: string[]; isMalformed: boolean } {
  try {
    const faults = flags.explain ? printExplanation(frame, role.asked, flags, warn) : []
    if (!flags.explain) printJson(jsonOf(frame, role, flags, warn), flags.json)
    return { faults, isMalformed: faults.length > 0 }
  } catch (error) {
    const isMalformed = error instanceof DecodeError
    return { faults: [messageOf(error) + (isMalformed ? '; --explain shows how far it can be read' : '')], isMalformed }
  }
}

/** By their correlation ids. A request that is cut off after its header still counts. */
function requestsIn(bytes: Uint8Array): Map<number, Asked> {
  const requests = new Map<number, Asked>()
  for (const [, frame] of framesIn(bytes)) {
    try {
      if (frame.length >= 12) requests.set(int32At(frame, 8), apiOfRequest(frame))
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error
    }
  }
  return requests
}

/** `role` is missing for an answer to a request that the paste lacks. */
function* framesOf(streams: Stream[], asked?: Asked): Generator<{ place: string; frame: Uint8Array; role?: Role }> {
  for (const [index, { bytes, answers }] of streams.entries()) {
    const of = streams.length > 1 ? ` of connection ${index + 1}` : ''
    for (const [start, frame] of framesIn(bytes)) {
      const place = start === 0 && of === '' ? '' : `in the frame at byte ${start}${of}`
      yield { place, frame, role: { asked: answers ? undefined : asked } }
    }
    if (answers === undefined) continue
    const requests = requestsIn(bytes)
    for (const [start, frame] of framesIn(answers)) {
      const request = requests.get(int32At(frame, 4)) ?? asked
      yield {
        place: `in the response at byte ${start}${of}`,
        frame,
        role: request && { asked: request, isPaired: true },
      }
    }
  }
}

/** The options that apply to frames alone. `--explain`, `--json` and `--secrets` are the command's own. */
export const frameOptions: readonly Option[] = [
  new Option('--response <api>', 'they are responses of this API, and not requests'),
  versionFlag('required with --response'),
  new Option('--format <name>', 'for text that can be read in several ways').choices(FORMATS),
]

/** Checks the flags at once, so that wrong usage does not wait for stdin. */
export function framePrinter(flags: FrameFlags): (input: Buffer) => void {
  if (flags.response === undefined && flags.apiVersion !== undefined)
    throw new UsageError('--api-version goes with --response: a request says its own')
  const api = flags.response === undefined ? undefined : findApi(flags.response)
  const asked = api && { api, version: checkVersion(api, flags.apiVersion) }
  return (input) => {
    const { streams, cut, warning } = readPaste(input, flags.format)
    if (warning !== undefined) note(`warning: ${warning}`)
    if (cut !== undefined) complain(`the paste is cut off: ${cut}`)
    const warnings = new Warnings(note)
    let count = 0
    let suspect: Uint8Array | undefined
    for (const { place, frame, role } of framesOf(streams, asked)) {
      if (count++ > 0 && flags.explain && !flags.json) print('')
      let isOdd = false
      const warn: Warn = (deviation) => {
        isOdd = true
        warnings.add(place, deviation)
      }
      const { faults, isMalformed } = role
        ? printFrame(frame, role, flags, warn)
        : { faults: [UNPAIRED], isMalformed: false }
      for (const fault of faults) complain(place === '' ? fault : `${place}: ${fault}`)
      // A response with a small correlation id may pass for a Produce request that bends the protocol.
      const isSuspect = isMalformed || (isOdd && int16At(frame, 4) === PRODUCE_KEY)
      if (isSuspect && role?.asked === undefined) suspect ??= frame
    }
    warnings.summarize()
    const hint = cut === undefined ? suspect && responseHint(suspect) : undefined
    if (hint !== undefined) note(`hint: ${hint}`)
  }
}
