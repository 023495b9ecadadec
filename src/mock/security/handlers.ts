import type { Handler } from '../handler.js'
import { createAcls, deleteAcls, describeAcls } from './acl-admin.js'
import { alterClientQuotas, describeClientQuotas } from './quota-admin.js'
import { alterUserScramCredentials, describeUserScramCredentials } from './scram-admin.js'

export const SECURITY_HANDLERS: readonly Handler[] = [
  describeAcls,
  createAcls,
  deleteAcls,
  describeClientQuotas,
  alterClientQuotas,
  describeUserScramCredentials,
  alterUserScramCredentials,
]
