/** A tagged field that the schema does not know. It is kept so that it can be written back. */
export interface UnknownTag {
  tag: number
  data: Uint8Array
}
