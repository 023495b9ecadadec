// How `decode` prints frames that were pasted or saved.

import { Option } from 'commander'
import { CLIENT_ID_AT, KEY_AT, REQUEST_HEAD_BYTES, REQUEST_ID_AT, VERSION_AT } from '../capture/recognize.js'
import { orDecodeError, startsKnownRequest } from '../capture/recognize.js'
import type { Api } from '../codec/api.js'
import { int16At, int32At } from '../codec/bytes.js'
import type { Deviation } from '../codec/deviations.js'
import { DecodeError } from '../codec/errors.js'
import { messageOf } from '../common/message-of.js'
import { decodeRequest, type DecodedRequest } from '../frame/decode-request.js'
import { decodeResponse } from '../frame/decode-response.js'
import { SIZE_BYTES } from '../frame/frame-size.js'
import { HIDDEN } from '../inspect/secrets.js'
import { API_KEYS } from '../schemas/api-keys.js'
import { apiByKey, apis } from '../schemas/codecs/api-table.js'
import { checkVersion, findApi, versionFlag, type OutputFlags } from './arguments.js'
import { bodyJson, errorsIn, type Asked } from './body-json.js'
import { budget } from './budget.js'
import { complain, note, print, printJson } from './output.js'
import { FORMATS, readPaste, type Format } from './paste.js'
import { SIZE_ONLY, blankStart, completed } from './pastes/missing-start.js'
import { framesIn, isWholeFrames } from './pastes/reading.js'
import type { Stream } from './pastes/packets.js'
import { printExplanation } from './span-text.js'
import { UsageError } from './usage-error.js'
import { Warnings } from './warnings.js'

export interface FrameFlags extends OutputFlags {
  request?: string
  response?: string
  startsAt?: 'header' | 'body'
  apiVersion?: number
  explain?: boolean
  format?: Format
}

const UNPAIRED = 'its request is not in the paste'
const AMBIGUOUS = 'its correlation id does not tell which API it answers'
const MAX_TRIAL_BYTES = 1 << 16
const SHOWN_APIS = 5
const FLAGS = '--response API --api-version N'

type Warn = (deviation: Deviation) => void

/** How to read a frame. `isPaired` says that `asked` is from a request in the same paste. */
interface Role {
  asked?: Asked
  isPaired?: boolean
}

function jsonOf(
  frame: Uint8Array,
  { asked, isPaired }: Role,
  { secrets, json, startsAt }: FrameFlags,
  warn: Warn,
): object {
  const hasHeader = startsAt !== 'body'
  const options = { lenient: true, maxElements: budget.maxElements }
  if (asked !== undefined) {
    const { body, deviations, ...header } = decodeResponse(asked, frame, options)
    deviations?.forEach(warn)
    return {
      api: asked.api.name,
      version: asked.version,
      response: isPaired,
      ...(hasHeader && header),
      body: bodyJson(asked, 'response', body, { secrets, words: !json }),
      errors: json && !errorsIn(body).next().done ? errorsIn(body) : undefined,
    }
  }
  const request = decodeRequest(frame, options) as DecodedRequest<Api>
  const { api, version, correlationId, clientId, headerTags, body, deviations } = request
  deviations?.forEach(warn)
  return {
    api: api.name,
    version,
    ...(hasHeader && { correlationId, clientId, headerTags }),
    body: bodyJson(request, 'request', body, { secrets, words: !json }),
  }
}

/** A frame that is only too large is not malformed. */
function printFrame(
  frame: Uint8Array,
  role: Role,
  flags: FrameFlags,
  warn: Warn,
  addedBytes: number,
): { faults: string[]; isMalformed: boolean } {
  try {
    const faults = flags.explain ? printExplanation(frame, role.asked, flags, warn, addedBytes) : []
    if (!flags.explain) printJson(jsonOf(frame, role, flags, warn), flags.json)
    return { faults, isMalformed: faults.length > 0 }
  } catch (error) {
    const isMalformed = error instanceof DecodeError && error.code !== 'LIMIT_EXCEEDED'
    return { faults: [messageOf(error) + (isMalformed ? '; --explain shows how far it can be read' : '')], isMalformed }
  }
}

/** A frame with how to read it, or with the reason that it cannot be read. */
type Pasted = { place: string; frame: Uint8Array } & ({ role: Role } | { fault: string } | { isToken: true })

/** After SaslHandshake v0, the client sends tokens with no header until its next request. */
function* requestFramesIn(bytes: Uint8Array): Generator<[start: number, frame: Uint8Array, isToken: boolean]> {
  let sendsTokens = false
  for (const [start, frame] of framesIn(bytes)) {
    sendsTokens &&= !(frame.length >= REQUEST_HEAD_BYTES && startsKnownRequest(frame, 0))
    yield [start, frame, sendsTokens]
    sendsTokens ||= int16At(frame, KEY_AT) === API_KEYS.SaslHandshake && int16At(frame, VERSION_AT) === 0
  }
}

/**
 * By their correlation ids. A request that is cut off after its header still counts. An id that several kinds of request
 * share has null, since a paste may lack any of the responses.
 */
function requestsIn(bytes: Uint8Array): Map<number, Asked | null> {
  const requests = new Map<number, Asked | null>()
  for (const [, frame, isToken] of requestFramesIn(bytes)) {
    if (isToken || frame.length < CLIENT_ID_AT) continue
    const [id, api, version] = [
      int32At(frame, REQUEST_ID_AT),
      apiByKey(int16At(frame, KEY_AT)),
      int16At(frame, VERSION_AT),
    ]
    const earlier = requests.get(id)
    const isAlone = earlier === undefined || (earlier?.api === api && earlier?.version === version)
    requests.set(id, api && isAlone ? { api, version } : null)
  }
  return requests
}

function* framesOf(streams: Stream[], asked?: Asked): Generator<Pasted> {
  for (const [index, { bytes, answers }] of streams.entries()) {
    const of = streams.length > 1 ? ` of connection ${index + 1}` : ''
    const role = { asked: answers ? undefined : asked }
    for (const [start, frame, isToken] of requestFramesIn(bytes)) {
      const place = start === 0 && of === '' ? '' : `in the frame at byte ${start}${of}`
      yield isToken && !role.asked ? { place, frame, isToken } : { place, frame, role }
    }
    if (answers === undefined) continue
    const requests = requestsIn(bytes)
    for (const [start, frame] of framesIn(answers)) {
      const place = `in the response at byte ${start}${of}`
      const found = requests.get(int32At(frame, SIZE_BYTES))
      const request = found ?? asked
      if (request) yield { place, frame, role: { asked: request, isPaired: true } }
      else
        yield { place, frame, fault: `${found === null ? AMBIGUOUS : UNPAIRED}, so give --response and --api-version` }
    }
  }
}

function isFlawless(frame: Uint8Array, asked: Asked | undefined): boolean {
  const options = { maxElements: budget.maxElements }
  const decoded = orDecodeError(() => (asked ? decodeResponse(asked, frame, options) : decodeRequest(frame, options)))
  return !(decoded instanceof DecodeError) && decoded.deviations === undefined
}

/** A frame that is cut off may read as a body too, so this is never done without the flag. */
function startHint(bytes: Uint8Array, asked: Asked | undefined): string | undefined {
  if (isFlawless(completed(SIZE_ONLY, bytes), asked))
    return 'it reads as a message without its size: add --starts-at header'
  if (asked && isFlawless(completed(blankStart('response', asked), bytes), asked))
    return 'it reads as a body without a size and a header: add --starts-at body'
  if (isWholeFrames(bytes) || startsKnownRequest(bytes, 0)) return undefined
  return 'if the size is missing, add --starts-at header, or --starts-at body if the header is missing too'
}

/** Each API of which the frame is a flawless response, with those versions. */
function fitsOf(frame: Uint8Array): { name: string; versions: number[] }[] {
  return apis.flatMap((api) => {
    const all = Array.from({ length: api.maxVersion - api.minVersion + 1 }, (_, index) => api.minVersion + index)
    const versions = all.filter((version) => isFlawless(frame, { api, version }))
    return versions.length > 0 ? [{ name: api.name, versions }] : []
  })
}

/** A response does not say what it answers, so one that is read as a request fails in odd ways. */
function responseHint(frame: Uint8Array): string | undefined {
  // The upper half of a small correlation id passes for the key of Produce.
  const key = int16At(frame, SIZE_BYTES)
  const mayBeAnId = key === 0 || apiByKey(key) === undefined
  if (!isWholeFrames(frame)) return undefined
  const fits = frame.length > MAX_TRIAL_BYTES ? [] : fitsOf(frame)
  if (fits.length === 0) return mayBeAnId ? `if it is a response, add ${FLAGS}` : undefined
  const shown = fits.slice(0, SHOWN_APIS).map(({ name, versions }) => `${name} v${versions.join(', v')}`)
  const more = fits.length > SHOWN_APIS ? `; or ${fits.length - SHOWN_APIS} more APIs` : ''
  const [{ name, versions }] = fits
  const flags = fits.length > 1 ? FLAGS : `--response ${name} --api-version ${versions.length > 1 ? 'N' : versions[0]}`
  return `it reads as a response of ${shown.join('; ')}${more}: add ${flags}`
}

/** The options that apply to frames alone. `--explain`, `--json` and `--secrets` are the command's own. */
export const frameOptions: readonly Option[] = [
  new Option('--response <api>', 'they are responses of this API, and not requests'),
  new Option('--request <api>', 'with --starts-at body, they are requests of this API').conflicts('response'),
  versionFlag('required with --response or --request'),
  new Option('--starts-at <part>', 'the bytes lack the size, or the size and the header').choices(['header', 'body']),
  new Option('--format <name>', 'for text that can be read in several ways').choices(FORMATS),
]

/** Checks the flags at once, so that wrong usage does not wait for stdin. */
export function framePrinter(flags: FrameFlags): (input: Buffer) => void {
  const [name, isBody] = [flags.response ?? flags.request, flags.startsAt === 'body']
  if (flags.request !== undefined && !isBody)
    throw new UsageError("--request goes with --starts-at body: a request's header says its API")
  if (name === undefined && isBody)
    throw new UsageError('--starts-at body needs --response API or --request API, and --api-version N')
  if (name === undefined && flags.apiVersion !== undefined)
    throw new UsageError('--api-version goes with --response: a request says its own')
  const api = name === undefined ? undefined : findApi(name)
  const named = api && { api, version: checkVersion(api, flags.apiVersion) }
  const asked = flags.response === undefined ? undefined : named
  const start = isBody ? blankStart(asked ? 'response' : 'request', named!) : flags.startsAt && SIZE_ONLY
  const addedBytes = start?.length ?? 0
  const inInput = (fault: string): string =>
    fault.replace(/(?<=\(at byte )\d+(?=\))/, (offset) => String(Math.max(0, Number(offset) - addedBytes)))
  return (input) => {
    const { streams, cut, warning } = readPaste(input, flags.format, start)
    if (warning !== undefined) note(`warning: ${warning}`)
    if (cut !== undefined) complain(`the paste is cut off: ${cut}`)
    const warnings = new Warnings(note)
    let count = 0
    let suspect: Uint8Array | undefined
    let isFirstMalformed = false
    for (const pasted of framesOf(streams, asked)) {
      const { frame } = pasted
      const place = start && count > 0 ? `in message ${count + 1}` : pasted.place
      if (count++ > 0 && flags.explain && !flags.json) print('')
      if ('isToken' in pasted) {
        printJson({ saslToken: flags.secrets ? frame.subarray(SIZE_BYTES) : HIDDEN }, flags.json)
        if (!isWholeFrames(frame)) complain(`${place}: the token is cut off`)
        continue
      }
      if ('fault' in pasted) {
        complain(`${place}: ${pasted.fault}`)
        continue
      }
      const { role } = pasted
      let isOdd = false
      const warn: Warn = (deviation) => {
        isOdd = true
        warnings.add(place, { ...deviation, offset: deviation.offset - addedBytes })
      }
      const { faults, isMalformed } = printFrame(frame, role, flags, warn, addedBytes)
      isFirstMalformed ||= isMalformed && count === 1
      for (const fault of faults.map(inInput)) complain(place === '' ? fault : `${place}: ${fault}`)
      // A response with a small correlation id may pass for a Produce request that violates the protocol.
      const isSuspect = isMalformed || (isOdd && int16At(frame, KEY_AT) === API_KEYS.Produce)
      if (isSuspect && role.asked === undefined) suspect ??= frame
    }
    warnings.summarize()
    if (cut !== undefined) return
    const mayLackStart = isFirstMalformed && start === undefined
    const hint = (suspect && responseHint(suspect)) ?? (mayLackStart ? startHint(streams[0].bytes, asked) : undefined)
    if (hint !== undefined) note(`hint: ${hint}`)
  }
}
