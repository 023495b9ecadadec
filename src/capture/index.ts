/** @module kafka-wire/capture */

export { Conversation, type ConversationOptions } from './conversation.js'
export type * from './events.js'
export type { Finding, FindingEvidence } from './findings/finding.js'
export type { CaptureGaps } from './not-judged.js'
export { readCapture, type Capture, type ReadCaptureOptions } from './read-capture.js'
export { CaptureSummarizer, type CaptureSummary, type CaptureSummaryOptions } from './summary.js'
