import { req } from 'kafka-wire'
import { connect, type Address } from 'kafka-wire/node'

export async function firstAnswer(address: Address): Promise<void> {
  const driver = await connect(address)
  await driver.request(req.metadata(driver.versions, 'all')).finally(() => driver.close())
}
