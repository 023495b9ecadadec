// All that a comparison overlooks. The manual lists each `text`, and a test holds it to that.
//
// An entry has `apis` if it is only for those. Its `apply(body, request)` changes a copy of each side's response in place,
// or its `skips(request, world)` keeps a request from being sent, or its `endsScript(body)` says after which of Kafka's
// responses the two sides may go different ways.

import { AREAS } from './areas.js'

export const OVERLOOKED = [
  // These four are in `normal-form.ts` and `side.ts`.
  { text: 'Ids of the cluster, topics, members, producers and sessions are its own, and so are its ports and times.' },
  { text: 'Lists may come in another order.' },
  { text: 'Error messages are in its own words.' },
  {
    text: 'Nothing takes time, so the transient errors of a new topic, a loading coordinator or an ending transaction come only if you inject them.',
  },
  ...Object.values(AREAS).flatMap(({ overlooked = [] }) => overlooked),
]

export const overlookedFor = (api) => OVERLOOKED.filter(({ apis }) => apis?.includes(api) ?? true)
