// What generated code calls to check a body and write it, in one pass. They are plain functions, so that the compiler
// inlines them and a bundler drops those that a message does not need.

export {
  array,
  finish,
  int32Array,
  records,
  refuseAbsent,
  refuseDropped,
  refuseNull,
  struct,
  structs,
  tag,
} from './encode-structs.js'
export {
  bool,
  bytes,
  float64,
  int16,
  int32,
  int64,
  int8,
  isNullOrUnset,
  isUnset,
  markStruct,
  nullLength,
  nullString,
  string,
  uint16,
  uint32,
  uuid,
} from './encode-values.js'
