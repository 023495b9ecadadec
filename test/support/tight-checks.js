// `.taprc` loads this into every test.
//
// As they come, tap's `match`, `has` and `hasStrict` ignore extra items in a list, a Map or a Set, so an expected `[]`
// cannot fail. Here they take the rules of `same` for collections. An object may still have more fields than expected.

import { Has } from 'tcompare'

for (const rule of ['objectAsArray', 'printMapEntryUnexpected', 'printSetBody']) delete Has.prototype[rule]

// tap compares a list with anything else field by field, and an empty list has no field that could differ.
const { simpleMatch } = Has.prototype
Has.prototype.simpleMatch = function () {
  simpleMatch.call(this)
  if (this.simple !== 'COMPLEX' || !Array.isArray(this.expect) || this.isArray()) return
  this.simple = false
  this.unmatch()
}
