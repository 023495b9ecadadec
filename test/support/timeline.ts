// Pages of `decode --html`, and what they hold.

import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { pcapOf } from '../../scripts/capture/packets.js'
import { encode, encodeResponse } from '../../src/index.js'
import { START, flowOf } from './captures.js'
import { command, temporaryFolder } from './command.js'

/** `text` is all that the file holds besides its template, inflated. */
export async function pageOf(t, capture, ...flags) {
  const path = join(temporaryFolder(t), 'page.html')
  const { status, stdout, stderr } = await command(['decode', '-', '--html', path, ...flags], capture)
  assert.deepEqual([status, stdout], [0, ''], stderr)
  const [template, html] = ['dist/cli/timeline.html', path].map((file) => readFileSync(file, 'utf8'))
  assert.ok(html.startsWith(template))
  const [, packed] = /^<script type="text\/plain" id="data">([\w+/=]*)<\/script>\n$/.exec(html.slice(template.length))
  const text = gunzipSync(Buffer.from(packed, 'base64')).toString()
  const lines = text.split('\n')
  const framesOf = (index) => JSON.parse(lines[1 + index])
  return { path, html, text, stderr, framesOf, ...JSON.parse(lines[0]) }
}

/** A frame's fields, with their whole paths. */
export function fieldsIn(frame = []) {
  let path = ''
  return frame.map(([shared, rest, length, hex, text]) => ({
    path: (path = path.slice(0, shared) + rest),
    length,
    hex,
    text,
  }))
}

export const framesOf = (request, response, clientId = 'test') => [
  encode(clientId, 2, request),
  response && encodeResponse({ ...request, correlationId: 2 }, response),
]

/** Each pair of frames has its own connection, on which `opening` is exchanged first. */
export function captureOfFrames(pairs, { snapLength, opening = () => [] } = {}) {
  const packets = pairs.flatMap(([request, response], index) => {
    const [flow, time] = [flowOf(10_000 + index), START + index * 10]
    return [
      ...flow.open(time),
      ...opening(flow, time),
      ...flow.send('client', time + 3, request),
      ...(response ? flow.send('server', time + 5, response) : []),
      ...flow.close(time + 6),
    ]
  })
  return pcapOf(packets, snapLength)
}
