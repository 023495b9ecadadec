import t from 'tap'
import { pcapOf } from '../../scripts/capture/packets.js'
import { decodeResponse, encode, encodeResponse, req } from '../../src/index.js'
import { START, flowOf } from '../support/captures.js'
import { command, jsonLines, startServerCommand } from '../support/command.js'
import { driverOf } from '../support/mock.js'

t.test('serve, proxy and decode print the same JSON for an exchange', async (t) => {
  const mock = await startServerCommand(t, ['serve', '--port', '0', '--json'])
  const proxy = await startServerCommand(t, ['proxy', '-b', mock.address, '--json'])
  const request = req.listOffsets(7, 'missing', 0, 'latest')
  const frame = encode('me', 0, request)
  const answer = await (await driverOf(t, { bootstrapServers: proxy.address })).requestRaw(frame)
  const { body } = decodeResponse(request, answer)
  const flow = flowOf()
  const capture = pcapOf([
    ...flow.open(START),
    ...flow.send('client', START, frame),
    ...flow.send('server', START + 1, encodeResponse({ ...request, correlationId: 0 }, body)),
  ])
  const [decoded, ...served] = [
    await command(['decode', '--json'], capture),
    await proxy.stop(),
    await mock.stop(),
  ].map((output) => {
    const line = jsonLines(output).find(({ api }) => api === 'ListOffsets')
    const { client, server, nodeId, time, latencyMs, correlationId, ...rest } = line
    return { ...rest, types: [time, latencyMs, correlationId].map((value) => typeof value) }
  })
  t.hasStrict(decoded, { topics: ['missing'], errors: ['UNKNOWN_TOPIC_OR_PARTITION'] })
  t.strictSame(served, [decoded, decoded])
})
