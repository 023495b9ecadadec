import { isIPv6 } from 'node:net'
import { checkArray, checkText } from '../codec/values.js'
import { parseAddress, type Address } from '../node/address.js'

/** So that `Broker.Example.` is `broker.example`, and `0:0:0:0:0:0:0:1` is `::1`. */
function normalHost(host: string): string {
  const url = `http://[${host}]`
  return isIPv6(host) && URL.canParse(url) ? new URL(url).hostname : host.toLowerCase().replace(/\.$/, '')
}

export function allowListOf(entries: readonly string[] | undefined): (broker: Address) => boolean {
  if (entries === undefined) return () => true
  const allowed = checkArray('allowedBrokers', entries).map((entry, index) => {
    const path = `allowedBrokers[${index}]`
    const text = isIPv6(checkText(path, entry)) ? `[${entry}]` : entry.trim()
    const hasPort = /:\d+$/.test(text)
    const { host, port } = parseAddress(path, hasPort ? text : `${text}:1`)
    return { host: normalHost(host), port: hasPort ? port : undefined }
  })
  return (broker) =>
    allowed.some(({ host, port }) => host === normalHost(broker.host) && (port ?? broker.port) === broker.port)
}
