// A mock in a process of its own, as the other brokers are. It stops when its standard input closes.

import { MockCluster } from 'kafka-wire/testing'

const mock = await MockCluster.start(JSON.parse(process.argv[2] ?? '{}') as object)
console.log(mock.bootstrapServers)
process.stdin.resume().on('end', () => void mock.close())
