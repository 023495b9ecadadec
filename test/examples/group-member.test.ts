// The faults that a real cluster does not give on demand. examples.real.ts has the member on Kafka, with Java.

import { ErrorCode, req } from 'kafka-wire'
import { OffsetCommit } from 'kafka-wire/schemas'
import t from 'tap'
import { becomes } from '../support/eventually.js'
import { QUICK_HEARTBEATS, startMember } from '../support/group-member.js'
import { driverOf, startMock } from '../support/mock.js'
import { runScript } from '../support/run-script.js'

for (const protocol of ['classic', 'consumer']) {
  t.test(`the ${protocol} member recovers`, async (t) => {
    const mock = await startMock(t, { brokers: 2, topics: { a: 1 }, configs: QUICK_HEARTBEATS })
    const [first, second] = mock.brokers.map(({ nodeId }) => nodeId)
    const driver = await driverOf(t, mock)
    mock.moveCoordinator('group', 'g', first)
    mock.moveLeader('a', 0, first)
    await driver.request(req.offsetCommit(driver.versions, 'g', [{ topic: 'a', partition: 0, offset: 99 }]))
    const member = startMember(t, mock.bootstrapServers, 'g', 'a', protocol)
    const expected = []
    async function reads(value, partition = 0, printed = [value]) {
      const offset = mock.produce('a', partition, [{ value }]) + 1n
      expected.push(...printed)
      const committed = () => mock.committed('g').find((commit) => commit.partition === partition)?.offset
      await becomes(t, () => [member.values(), committed()], [expected, offset], printed[0])
    }

    await reads('from an offset out of range')
    await reads('\x1b[2J\n', 0, ['%1B[2J%0A'])
    mock.moveCoordinator('group', 'g', second)
    mock.moveLeader('a', 0, second)
    const beats = () => mock.requests.some(({ apiName, nodeId }) => /Heartbeat/.test(apiName) && nodeId === second)
    await becomes(t, beats, true, 'it finds the new coordinator')
    await reads('from a new leader')
    mock.inject({ api: OffsetCommit, error: ErrorCode.COORDINATOR_LOAD_IN_PROGRESS, times: 1 })
    await reads('once, if the coordinator is loading')
    mock.inject({ api: OffsetCommit, error: ErrorCode.STALE_MEMBER_EPOCH, times: 1 })
    await reads('again, if the commit fails', 0, Array(2).fill('again, if the commit fails'))
    mock.expireMember('g', mock.group('g').members[0].memberId)
    await becomes(t, () => mock.group('g').members[0]?.assignment.length, 1, 'it joins again when it was dropped')
    await driver.request(req.createPartitions(driver.versions, [{ name: 'a', count: 2 }]))
    await reads('from a new partition', 1)

    t.hasStrict(await member.stop(), { status: 0 })
    t.strictSame(mock.group('g').members, [])
  })
}

t.test('it names what is wrong with its arguments', async (t) => {
  const run = (broker) => runScript('examples/group-member.ts', '--broker', broker, '--group', 'g', '--topic', 'a')
  t.match(await run(''), { status: 1, stderr: /^Give --broker .*\n$/ })
  t.match(await run('localhost'), { status: 1, stderr: /^.*'host:port'.*\n$/ })
})
