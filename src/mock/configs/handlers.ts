import type { Handler } from '../handler.js'
import { alterConfigs, incrementalAlterConfigs } from './alter-configs.js'
import { describeConfigs, listConfigResources } from './configs.js'

export const CONFIG_HANDLERS: readonly Handler[] = [
  describeConfigs,
  alterConfigs,
  incrementalAlterConfigs,
  listConfigResources,
]
