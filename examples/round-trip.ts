// What the page and the worker both do, with nothing of Node's.

import type { Driver } from 'kafka-wire/conn'
import * as req from 'kafka-wire/req'
import * as rsp from 'kafka-wire/rsp'

/** Writes `text` to partition 0, which the driver's broker must lead, and gives the record as it reads it back. */
export async function roundTrip(driver: Driver, topic: string, text: string): Promise<string> {
  const produce = req.produce(driver.versions, topic, 0, [{ value: text }], { compression: 'lz4' })
  const [{ baseOffset }] = rsp.produced(produce, rsp.check(produce, (await driver.request(produce))!))
  const fetch = req.fetch(driver.versions, topic, 0, baseOffset, { minBytes: 1 })
  const [{ records, error }] = rsp.fetched(fetch, await driver.request(fetch))
  if (error) throw error
  return `offset ${records[0].offset}: ${new TextDecoder().decode(records[0].value!)}`
}
