/** @module kafka-wire/inspect */

export { errorResponse, type ErrorResponseOptions } from './error-response.js'
export { explain } from './explain.js'
export { registerSchemas } from './fields.js'
export { fromJson, toJson, type Json, type ToJsonOptions } from './json.js'
export { malformed, type MalformedCase } from './malformed.js'
export { tamper, type TamperValue } from './tamper.js'
export type { TamperOptions } from './frame-fields.js'
export type { Place } from '../facts/places.js'
export type { Span } from './spans.js'
