// A broker loads each folder in a data folder as a partition, and does not start if there is one that it cannot load.

import type { Findings } from './findings.js'
import { METADATA_TOPIC, OFFSET_CHECKPOINTS, parsePartitionName, type Folder } from './layout.js'

/** Tiered storage keeps it in a data folder. */
const REMOTE_INDEX_CACHE = 'remote-log-index-cache'

export function checkFolderNames(
  { files, folders }: Folder,
  wasShutDown: boolean | undefined,
  findings: Findings,
): void {
  const partitions = folders.map(parsePartitionName)
  // No broker looks into the folder that has only the metadata log, or into a copy of some partitions.
  const isLoaded =
    files.some(({ name }) => name === 'meta.properties') &&
    (files.some(({ name }) => Object.hasOwn(OFFSET_CHECKPOINTS, name)) ||
      !partitions.some((name) => name?.topic === METADATA_TOPIC) ||
      partitions.some((name) => name !== undefined && name.topic !== METADATA_TOPIC))
  const report = (folder: string, fault: string): void => {
    if (isLoaded) findings.damage(folder, `${fault}, so Kafka does not start with it in the data folder`)
    else findings.warn(folder, `${fault}, which would stop a broker if this were in its log.dirs`)
  }
  const present = new Set(folders)
  for (const [index, folder] of folders.entries()) {
    const name = partitions[index]
    if (name === undefined) {
      if (folder !== REMOTE_INDEX_CACHE) report(folder, "the folder's name is not of the form topic-partition")
      continue
    }
    const usual = `${name.topic}-${name.partition}`
    // A running broker renames folders while they are listed.
    const isLive = name.state === undefined || (name.state === 'future' && wasShutDown === true)
    if (isLive && folder !== usual && present.has(usual)) report(folder, `it is a second folder of ${usual}`)
  }
}
