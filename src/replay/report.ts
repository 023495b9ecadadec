import type { PassedOver } from '../capture/events.js'
import type { FieldDifference } from './compare.js'

/** Which request of the capture it is, as `kafka-wire decode` lists it. */
export interface ReplayedRequest {
  /** In milliseconds since 1970. */
  time: number
  client: string
  clientId: string | null
  correlationId: number
  api: string
  version: number
}

export interface ReplayDifference extends ReplayedRequest, FieldDifference {}

/** A request that was not sent or not compared. Bytes in which no request could be read have only `time` and `client`. */
export interface LeftOut extends Partial<ReplayedRequest> {
  time: number
  client: string
  /**
   * - `DESTRUCTIVE`: it deletes or reconfigures, and `allowDestructive` was not given.
   * - `SECRET_HIDDEN`: the recording lacks a secret of the request.
   * - `FROM_BROKER`: a follower sent it.
   * - `UNKNOWN_ID`: it has a producer id or a session that no answer in the replay gave.
   * - `UNREADABLE`: the request or its response is malformed, or has an unknown API or version.
   * - `NOT_CAPTURED`: bytes are missing from the capture.
   * - `TLS`: a whole connection is encrypted.
   */
  reason: 'DESTRUCTIVE' | 'SECRET_HIDDEN' | 'FROM_BROKER' | 'UNKNOWN_ID' | 'UNREADABLE' | 'NOT_CAPTURED' | 'TLS'
}

export interface ReplayReport {
  /** Some answers were compared, none differed, and nothing was left out. */
  ok: boolean
  /** How many answers were compared. */
  compared: number
  /** How many exchanges were handshakes or logins, had no answer, or had only a transient error. */
  overlooked: number
  /** Both lists are in the order of the capture. */
  differences: ReplayDifference[]
  leftOut: LeftOut[]
  /** The capture's packets and connections in which no Kafka traffic could be read. They do not affect `ok`. */
  passedOver: PassedOver[]
}
