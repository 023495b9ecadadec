import { once } from 'node:events'
import { createServer } from 'node:net'
import { encodeBatch, encodeResponse, peekRequest } from 'kafka-wire'
import { connect } from 'kafka-wire/node'
import { ApiVersions } from 'kafka-wire/schemas'
import t from 'tap'
import { command, jsonLines, startServerCommand } from '../support/command.js'
import { concat, frameOf, gzipBatchOf, int32, recordOf, times } from './inputs.js'

const allTopics = frameOf('0003 000d 00000003 ffff 00 00000000 01 00 00')
const latin1 = frameOf('0003 0004 00000001 0002 63e9 00000000 00')
const response = (api, version) => ['--response', api, '--api-version', `${version}`]

t.test('decode reads what violates the protocol, and warns', async (t) => {
  const cases = [
    [allTopics, [], { body: { topics: null } }, /^warning: TRAILING_BYTES: .*byte 19\)\n$/],
    [latin1, [], { clientId: 'c\ufffd' }, /^warning: clientId: INVALID_UTF8: .*byte 14\)\n$/],
    [frameOf('00000001 0023 00000000 00000000'), response('18', 4), { body: { errorCode: 35 } }, /OTHER_VERSION/],
    [
      frameOf('00000001 0000 00000001 0003 0000 0005'),
      response('18', 2),
      { body: { apiKeys: [{ maxVersion: 5 }], throttleTimeMs: 0 } },
      /^warning: throttleTimeMs: OTHER_VERSION/,
    ],
    [
      frameOf('00000001 00000000 001b ffffffff'),
      response('sync_group', 1),
      { body: { errorCode: 27, assignment: /^$/ } },
      /^warning: assignment: UNEXPECTED_NULL/,
    ],
  ]
  for (const [frame, flags, expected, stderr] of cases) {
    const decoded = await command(['decode', '--json', ...flags], frame)
    t.match([decoded, ...jsonLines(decoded)], [{ status: 0, stderr }, expected])
    t.notMatch(decoded.stdout, /deviations/)
    t.has(await command(['decode', '--explain', ...flags], frame), { status: 0, stderr: decoded.stderr })
  }
})

t.test('warnings are bounded', async (t) => {
  const frame = frameOf('0003 0001 00000001 ffff', int32(500), times(500, '0001 e9'))
  for (const flags of [[], ['--explain']]) {
    const { status, stderr } = await command(['decode', ...flags], concat(frame, frame))
    t.strictSame([status, stderr.split('\n').slice(100)], [0, ['warning: 900 more deviations are not shown', '']])
  }
})

t.test('dump warns once of each deviation in a record or a payload', async (t) => {
  const segment = concat(
    encodeBatch([{ key: concat('0002 0001e9'), value: null }]),
    gzipBatchOf(1, recordOf('01 01 02 02e9 01')),
  )
  t.match(await command(['dump', '-', '--topic', '__consumer_offsets'], segment), {
    status: 0,
    stdout: /GroupMetadata \{"group":"\ufffd"\} = null\n.*\{"\ufffd": null\}/s,
    stderr:
      /^warning: the record at offset 0: group: INVALID_UTF8.*\nwarning: the batch at byte 73: records\[0\]\.headers\[0\]\.key: INVALID_UTF8.*\n$/,
  })
})

t.test('serve warns of a request', async (t) => {
  const mock = await startServerCommand(t, ['serve', '--port', '0'])
  const driver = await connect(mock.address)
  await driver.requestRaw(latin1).finally(() => driver.close())
  t.match(await mock.stop(), {
    status: 0,
    stdout: /Metadata v4/,
    stderr: /\nwarning: Metadata v4 request #1: clientId: INVALID_UTF8/,
  })
})

t.test('send, versions and proxy warn of a response', async (t) => {
  const broker = createServer((socket) =>
    socket
      .on('error', () => {})
      .on('data', (frame) => {
        const { apiKey, version, correlationId } = peekRequest(frame)
        const apiKeys = [14, 18].map((apiKey) => ({ apiKey, maxVersion: 1 }))
        socket.write(
          apiKey === 18
            ? frameOf(encodeResponse({ api: ApiVersions, version, correlationId }, { apiKeys }).subarray(4), '00')
            : frameOf(int32(correlationId), '00000000 0000 ffffffff'),
        )
      }),
  )
  await once(broker.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => broker.close())
  const address = `127.0.0.1:${broker.address().port}`
  t.match(await command(['versions', '-b', address]), { status: 0, stdout: /SyncGroup/, stderr: /TRAILING_BYTES/ })
  const proxy = await startServerCommand(t, ['proxy', '-b', address])
  const stderr = /warning: SyncGroup v1 response.*: assignment: UNEXPECTED_NULL/
  const body = '{"groupId": "g", "generationId": 1, "memberId": "m"}'
  t.match(await command(['send', 'sync_group', body, '-b', proxy.address, '--direct']), {
    status: 0,
    stdout: '"assignment": ""',
    stderr,
  })
  t.match(await proxy.stop(), { status: 0, stdout: /SyncGroup v1/, stderr })
})
