// tcpdump captures TLS to Apache Kafka, and a shell runs the command that `decode` prints for that capture.

import { execFile } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { appendFileSync, readdirSync, writeFileSync } from 'node:fs'
import { delimiter, join, resolve } from 'node:path'
import { connect } from 'node:tls'
import { promisify } from 'node:util'
import { FrameReader, encode, req } from 'kafka-wire'
import { readCapture } from 'kafka-wire/capture'
import t from 'tap'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { COMMAND, temporaryFolder } from '../support/command.js'
import { LiveKafka } from '../support/live-kafka.js'
import { needsAll, needsKafka, needsProgram } from '../support/real.js'
import { makeCertificates } from '../support/secured.js'
import { needsCapture, startCapture } from '../support/tcpdump.js'

const needs = needsAll(needsKafka, needsCapture, needsProgram('tshark', '-v'), needsProgram('openssl', 'version'))
const CAPTURE = 'a "capture" $(touch ran); `touch ran`.pcap'
const [PCAP_HEADER, RECORD_HEADER] = [24, 16]

/** Sends all the requests at once, so that frames share TLS records and span them. */
async function converse(options, keyLog, clientId, requests) {
  const socket = connect({ host: '127.0.0.1', ...options }).on('keylog', (line) => appendFileSync(keyLog, line))
  const [reader, sent, answers] = [new FrameReader(), requests.map((each, id) => encode(clientId, id, each)), []]
  socket.on('data', (chunk) => answers.push(...reader.push(chunk)) === sent.length && socket.end())
  socket.write(Buffer.concat(sent))
  await once(socket, 'close')
  return sent.map((frame, id) => [`${clientId} #${id}`, Buffer.concat([frame, answers[id]])])
}

async function exchangesIn(bytes) {
  const found = new Map()
  for await (const { type, correlationId, request, response } of readCapture([bytes]))
    found.set(
      request ? `${request.clientId} #${correlationId}` : type,
      request && Buffer.concat([request.frame, response.frame]),
    )
  return found
}

/** Swaps each pair of neighbours that both carry much data. */
function reordered(capture) {
  const records = []
  for (let at = PCAP_HEADER; at < capture.length;)
    records.push(capture.subarray(at, (at += RECORD_HEADER + capture.readUInt32LE(at + 8))))
  for (let index = 0; index < records.length - 1; index++)
    if (records[index].length > 5000 && records[index + 1].length > 5000)
      records.splice(index++, 2, records[index], records[index - 1])
  return Buffer.concat([capture.subarray(0, PCAP_HEADER), ...records])
}

t.test('TLS to Kafka', needs, async (t) => {
  const [{ ca, settings }, folder] = [makeCertificates(t), temporaryFolder(t)]
  const kafka = await LiveKafka.start(t, NEWEST, { listeners: ['SSL'], settings })
  const [{ port: plainPort, otherPorts }] = kafka.cluster.nodes
  writeFileSync(join(folder, 'kafka-wire'), `#!/bin/sh\nexec "${process.execPath}" "${resolve(COMMAND)}" "$@"\n`, {
    mode: 0o755,
  })
  const env = { ...process.env, NODE_OPTIONS: '', PATH: folder + delimiter + process.env.PATH }
  const shell = (line, encoding = 'utf8') =>
    promisify(execFile)('sh', ['-c', line], { cwd: folder, env, encoding, maxBuffer: 1 << 26 })

  async function capture(valueBytes) {
    const { name } = await kafka.topic()
    const stop = await startCapture(t, [otherPorts.SSL, plainPort])
    const conversations = ['TLSv1.2', 'TLSv1.3', 'TLSv1.2', 'TLSv1.3'].map((maxVersion, index) =>
      converse({ port: otherPorts.SSL, ca, maxVersion }, join(folder, 'keys.log'), `${maxVersion}-${index}`, [
        req.apiVersions(3),
        req.produce(9, name, 0, [{ value: randomBytes(valueBytes) }]),
        req.metadata(12, [name]),
        req.fetch(12, name, 0, 0),
        req.apiVersions(0),
      ]),
    )
    const expected = new Map((await Promise.all(conversations)).flat())
    const bytes = await stop(plainPort)
    writeFileSync(join(folder, CAPTURE), bytes)
    return { bytes, expected }
  }
  const isExported = async (line, expected, name) => {
    const found = await exchangesIn((await shell(line.split(' | ')[0], 'buffer')).stdout)
    t.strictSame([...found.keys()].sort(), [...expected.keys()].sort(), name)
    t.ok(
      [...expected].every(([key, frames]) => found.get(key)?.equals(frames)),
      'with the bytes that were sent',
    )
  }

  const { bytes, expected } = await capture(900_000)
  const { stderr } = await shell('kafka-wire decode ./*.pcap')
  t.match(stderr, `passed over 4 connections to port ${otherPorts.SSL}: encrypted by TLS\n`)
  t.match(stderr, 'kafka-wire proxy --record')
  const [line] = /tshark -r .*/.exec(stderr)
  const { stdout } = await shell(line)
  t.equal(stdout.split('\n').filter((each) => /'TLSv1\.\d-\d' #\d .* ms$/.test(each)).length, expected.size, stdout)
  t.strictSame(
    readdirSync(folder).sort(),
    [CAPTURE, 'kafka-wire', 'keys.log'],
    'it ran nothing else, and wrote no file',
  )
  await isExported(line, expected, 'frames of 900 kB')
  t.notOk(reordered(bytes).equals(bytes))
  writeFileSync(join(folder, CAPTURE), reordered(bytes))
  await isExported(line, expected, 'packets out of order')

  const smaller = await capture(40_000)
  await isExported(line.replace(',data', ',kafka'), smaller.expected, "an export for tshark's own dissector")

  writeFileSync(join(folder, 'keys.log'), '')
  await t.rejects(shell(line), { code: 1, stderr: /error: tshark's export is empty: .* keys in the key log/ })
})
