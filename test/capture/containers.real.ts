// Wireshark's tools judge the captures that the tests make up, and write others for us to read.

import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import t from 'tap'
import { pcapOf } from '../../scripts/capture/packets.js'
import { FORMS } from '../support/capture-forms.js'
import { SESSION, START, V4, V6, flowOf, read, session } from '../support/captures.js'
import { temporaryFolder } from '../support/command.js'
import { needsAll, needsProgram } from '../support/real.js'

const needsWireshark = needsAll(needsProgram('tshark', '-v'), needsProgram('editcap', '-V'))
const run = (program, ...args) => execFileSync(program, args, { stdio: 'pipe' })

t.test('tshark finds the same requests at the same times in every form', needsWireshark, async (t) => {
  const folder = temporaryFolder(t)
  const captures = Object.values(FORMS).flatMap((form, index) =>
    [V4, V6].map((address) => form(session(flowOf(50_000 + index, {}, address)))),
  )
  const paths = captures.map((bytes, index) => (writeFileSync(`${folder}/${index}`, bytes), `${folder}/${index}`))
  const merged = run('mergecap', '-a', '-w', '-', ...paths)
  writeFileSync(`${folder}/merged`, merged)
  const fields = ['tcp.srcport', 'frame.time_epoch', 'kafka.topic_name'].flatMap((name) => ['-e', name])
  const asKafka = [
    '-d',
    'udp.port==8472,vxlan',
    '-d',
    'tcp.port==4321,kafka',
    '-Y',
    'kafka && tcp.dstport == 4321',
    '-T',
    'fields',
    ...fields,
  ]
  const theirs = `${run('tshark', '-n', '-r', `${folder}/merged`, ...asKafka)}`
    .trim()
    .split('\n')
    .map((line) => {
      const [port, seconds, topic] = line.split('\t')
      return [port, Math.round(seconds * 1e4), topic]
    })
  const rowsOf = ({ events, lines }) =>
    events.map(({ client, time }, index) => [
      client.split(':').at(-1),
      Math.round(time * 10),
      lines[index].split(' ')[1],
    ])
  t.equal(theirs.length, captures.length * SESSION.length)
  t.strictSame(captures.map((bytes) => read(bytes)).flatMap(rowsOf), theirs)
  t.strictSame(rowsOf(read(merged)), theirs, 'and so do we in the one file that mergecap makes of them')
})

t.test('what editcap writes', needsWireshark, async (t) => {
  const path = `${temporaryFolder(t)}/plain.pcap`
  writeFileSync(path, pcapOf(session(flowOf())))
  const edited = (...flags) => read(run('editcap', ...flags, path, '-'))
  for (const flags of [
    ['-F', 'pcapng', '--capture-comment', 'a capture', '-a', '4:a packet'],
    ['-F', 'nsecpcap'],
    ['-F', 'modpcap'],
    ['-F', 'pcap', '-C', '14', '-L', '-T', 'rawip'],
    ['-F', 'pcapng', '-C', '14', '-T', 'rawip4'],
  ]) {
    const { lines, events } = edited(...flags)
    t.strictSame([lines, events[0].time], [SESSION, START + 10], flags.join(' '))
  }
  t.strictSame(edited('-s', '80').lines, ['#1 cut cut', '#2 cut cut', '#3 cut cut'])
})
