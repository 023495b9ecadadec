import { setImmediate as turn } from 'node:timers/promises'
import { req } from 'kafka-wire'
import { connect } from 'kafka-wire/node'

const driver = await connect(`127.0.0.1:${process.argv[2]}`, { supervisor: true })
const unanswered = driver.request(req.metadata(12, [])).catch(() => {})
for (let count = 0; count < 3; count++)
  await driver.request(req.produce(9, 'a', 0, [{ value: new Uint8Array(1 << 20) }], { acks: 0 }))
await driver.close()
await unanswered
await turn()
await turn()
console.log(`left open: ${process.getActiveResourcesInfo().filter((name) => /TCP|Timeout/.test(name))}`)
