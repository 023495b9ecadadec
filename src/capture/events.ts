import type { Api } from '../codec/api.js'
import type { DecodeError } from '../codec/errors.js'
import type { DecodedRequest } from '../frame/decode-request.js'
import type { DecodedResponse } from '../frame/decode-response.js'

export interface CapturedFrame {
  /** When its last byte passed. */
  time: number
  /** Its length on the wire, with the four-byte size. */
  size: number
  /** Its bytes up to the first one that is missing, so it is shorter than `size` if it was cut. They may hold a secret. */
  frame: Uint8Array
  /** Of a frame that was cut, the body's fields that lie before the cut. All others are missing, and lists end early. */
  partialBody?: Record<string, unknown>
  /** Why there is no `decoded`: the frame was cut, is malformed, or has an unknown API or version. */
  error?: DecodeError
}

export interface CapturedRequest extends CapturedFrame {
  apiKey: number
  /** Undefined for a key that this package does not know. */
  api: Api | undefined
  version: number
  /** Undefined if it was cut off. */
  clientId: string | null | undefined
  /** Read leniently, with any `deviations`. */
  decoded?: DecodedRequest
}

export interface CapturedResponse extends CapturedFrame {
  /** Read leniently, with any `deviations`. */
  decoded?: DecodedResponse<Api>
}

/** Why an exchange is less than certain. New ones may be added. */
export type Doubt =
  /** One of its frames was found by its content, after a gap or a start in mid-stream. */
  | 'FOUND_BY_SEARCH'
  /** The client repeats correlation ids, and frames were missed. If it has repeated this one, the exchange is `AMBIGUOUS`. */
  | 'REPEATED_CORRELATION_ID'
  /** The response passed that of an earlier request, or was seen before its own request. */
  | 'OUT_OF_ORDER'

export interface CapturedExchange {
  type: 'exchange'
  correlationId: number
  request: CapturedRequest
  response?: CapturedResponse
  /** From the request's last byte to the response's. */
  latencyMs?: number
  /**
   * Why there is no response. `UNANSWERED`: none had come by the end. `NOT_CAPTURED`: it may be in bytes that were
   * missing or skipped. `AMBIGUOUS`: the client repeats correlation ids and frames were missed, so nothing tells which
   * response is this one's. `LIMIT_EXCEEDED`: too much was waiting, so this request was given up.
   */
  noResponse?: 'ACKS_0' | 'UNANSWERED' | 'NOT_CAPTURED' | 'AMBIGUOUS' | 'LIMIT_EXCEEDED'
  /** With `UNANSWERED`, from `readCapture`: the time until the connection's first FIN or reset, or else the capture's end. */
  unanswered?: { waitedMs: number; closedBy: 'client' | 'server' | null }
  /** Empty for most. */
  doubts: Doubt[]
}

/** New types may be added. */
export type ConversationEvent =
  | CapturedExchange
  /** A response to no request that waited, or to one of several. It therefore cannot be decoded. */
  | { type: 'unpaired'; correlationId: number; time: number; size: number; deviation?: 'RESPONSE_TO_ACKS_0' }
  /** A token with no header, as they follow SaslHandshake v0. Its bytes are a secret, and are left out. */
  | { type: 'saslToken'; from: 'client' | 'server'; time: number; size: number }
  /** A stretch in which no frame could be read. `time` is when it began. */
  | {
      type: 'skipped'
      from: 'client' | 'server'
      time: number
      reason: 'MID_STREAM' | 'GAP' | 'NOT_A_FRAME' | 'CUT_OFF'
      /** Those that were seen. */
      bytes: number
      /** Those in gaps, or undefined if a gap's length is not known. */
      missingBytes: number | undefined
    }

/** All events of one TCP connection have the same object. */
export interface CapturedConnection {
  /** It counts from 1, and tells connections apart that had the same ports. */
  id: number
  /** As `host:port`, with an IPv6 address in brackets. */
  client: string
  /** For TLS whose start was not captured, the end with the lower port counts as the server. */
  server: string
  /** The name and version that the client gave in ApiVersions, once that exchange has been read. */
  clientSoftware: string | null
}

/** A connection that uses TLS cannot be read, and has only the event `tls`. New types may be added. */
export type CaptureEvent = (ConversationEvent | { type: 'tls'; time: number }) & { connection: CapturedConnection }

/** Why a packet is not read as part of a TCP connection. New reasons may be added. */
export type PacketReason =
  | 'UNKNOWN_LINK'
  /** ARP, for example. */
  | 'NOT_IP'
  /** It is not TCP, and not IP in IP, GRE, ERSPAN, VXLAN on UDP port 4789 or 8472, or Geneve on port 6081. */
  | 'NOT_TCP'
  /** IPsec or WireGuard. */
  | 'ENCRYPTED_TUNNEL'
  /** An IP fragment other than the first. */
  | 'FRAGMENT'
  | 'CUT_HEADER'
  | 'BAD_HEADER'

/** Why a TCP connection gives no exchange. New reasons may be added. */
export type ConnectionReason =
  /** tshark can decrypt it with a key log. */
  | 'TLS'
  /** It cannot be decrypted without its handshake. */
  | 'TLS_MID_STREAM'
  /** Its first bytes were captured, and are no request. */
  | 'NOT_KAFKA'
  /** It was captured in mid-stream, and no request of a known API and version was found. */
  | 'NO_REQUEST'
  /** Only one direction was captured, and it has no request. Responses alone cannot be read. */
  | 'ONE_DIRECTION'
  /** Packets are missing or cut, and the rest has no request. */
  | 'MISSING_BYTES'
  /** It was refused or sent nothing, like a health check. */
  | 'NO_DATA'

/** The packets or the connections that were passed over for one reason. */
export interface PassedOver {
  unit: 'packet' | 'connection'
  reason: PacketReason | ConnectionReason
  count: number
  /** What was captured of the packets, or of the connections' data. */
  bytes: number
  /** The first 100 of the connections' server ports. Without a connection's start, its lower port counts as that. */
  ports: number[]
}

/** What a capture had, and what could not be read. */
export interface CaptureStats {
  packets: number
  connections: { kafka: number; tls: number; other: number }
  /** All that gave no exchange, with one item for each reason that occurred. */
  passedOver: PassedOver[]
  /** TCP packets whose payload the snap length cut, and packets that are too short to tell. */
  cutPackets: number
  /** IP fragments are not joined. */
  fragments: number
  /** By link type, the packets that are not Ethernet, Linux cooked, loopback, raw IP or tshark's export. */
  packetsByUnknownLink: Map<number, number>
  /** Connections of which only one direction was captured. */
  oneSidedConnections: number
  /** Idle Kafka connections that were ended at the limit on open ones. */
  evictedConnections: number
  /** How often a connection dropped its frames at the limit on their total size. */
  restarts: number
  /** The size of a last packet that the file has only in part. */
  leftoverBytes: number
}
