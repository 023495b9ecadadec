// All that a comparison overlooks. The manual lists each `text`, and a test holds it to that.
//
// An entry has `apis` if it is only for those. Its `apply(body, request)` changes a copy of each side's response in place,
// or its `skips(request, world)` keeps a request from being sent, or its `endsScript(body)` says after which of Kafka's
// responses the two sides may go different ways.

import { OVERLOOKED as SHARED } from '../../src/replay/overlooked.js'
import { AREAS } from './areas.js'

export const OVERLOOKED = [
  ...SHARED.map((text) => ({ text })),
  ...Object.values(AREAS).flatMap(({ overlooked = [] }) => overlooked),
]

export const overlookedFor = (api) => OVERLOOKED.filter(({ apis }) => apis?.includes(api) ?? true)
