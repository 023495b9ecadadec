// Apache Kafka's jars, fetched by Maven into an ignored cache.

import { spawnSync } from 'node:child_process'
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { unzipSync } from 'fflate'

/** The schemas follow this release. */
export const NEWEST = '4.4.0'
/** The last release that has every old version. */
export const OLDER = '3.9.2'
export const RELEASES = [NEWEST, OLDER] as const
export type Release = (typeof RELEASES)[number]

const CACHE = fileURLToPath(new URL('../../.cache/kafka', import.meta.url))

/** Why Kafka cannot be fetched and run here, if it cannot. */
export function missingTools(): string | undefined {
  const missing = ['java', 'javac', 'mvn'].filter((tool) => spawnSync(tool, ['-version']).status !== 0)
  return missing.length === 0 ? undefined : `needs JDK 17 or later and Maven; not found: ${missing.join(', ')}`
}

export function run(command: string, args: string[], cwd?: string): void {
  const { status, error, stdout, stderr } = spawnSync(command, args, { cwd, encoding: 'utf8' })
  if (error) throw new Error(`cannot run ${command}: ${missingTools() ?? error.message}`)
  if (status !== 0) throw new Error(`${command} failed:\n${stdout}${stderr}`)
}

/** A folder that appears whole or not at all, so that test files may ask for it at the same time. */
export function cached(name: string, fill: (folder: string) => void): string {
  const folder = join(CACHE, name)
  if (existsSync(folder)) return folder
  mkdirSync(dirname(folder), { recursive: true })
  const draft = mkdtempSync(`${folder}.draft-`)
  try {
    fill(draft)
    renameSync(draft, folder)
  } catch (error) {
    rmSync(draft, { recursive: true, force: true })
    if (!existsSync(folder)) throw error
  }
  return folder
}

function fetchJars(folder: string, artifacts: string[], flags: string[] = []): void {
  const dependencies = artifacts.map((artifact) => {
    const [group, name, version] = artifact.split(':')
    return `<dependency><groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version></dependency>`
  })
  const identity = '<groupId>kafka-wire</groupId><artifactId>jars</artifactId><version>0</version>'
  const pom = `<project><modelVersion>4.0.0</modelVersion>${identity}<dependencies>${dependencies.join('')}</dependencies></project>`
  writeFileSync(join(folder, 'pom.xml'), pom)
  run('mvn', ['--quiet', '--batch-mode', 'dependency:copy-dependencies', '-DoutputDirectory=.', ...flags], folder)
}

/** The broker, the tools and all that they need. */
export function distribution(release: Release): string {
  const artifacts = ['kafka_2.13', 'kafka-tools'].map((name) => `org.apache.kafka:${name}:${release}`)
  return cached(`${release}/jars`, (folder) => {
    // A second logging backend would take turns with the first, by the order of the class path.
    fetchJars(folder, [...artifacts, 'org.slf4j:slf4j-simple:1.7.36'], ['-DexcludeArtifactIds=slf4j-reload4j'])
  })
}

/** Kafka Streams alone. The distribution has all that it needs but RocksDB, which in-memory stores do without. */
export function streamsJar(release: Release): string {
  const folder = cached(`${release}/streams`, (draft) => {
    fetchJars(draft, [`org.apache.kafka:kafka-streams:${release}`], ['-DexcludeTransitive'])
  })
  return join(folder, `kafka-streams-${release}.jar`)
}

/** AWS's and Strimzi's login code for Kafka's Java client. */
export function loginLibraries(): string {
  const artifacts = ['software.amazon.msk:aws-msk-iam-auth:2.4.0', 'io.strimzi:kafka-oauth-client:0.18.1']
  return cached('logins/jars', (folder) => fetchJars(folder, artifacts, ['-DexcludeGroupIds=org.slf4j']))
}

export function clientsOnly(release: string): string {
  return cached(`${release}/clients`, (folder) => {
    fetchJars(folder, [`org.apache.kafka:kafka-clients:${release}`], ['-DexcludeTransitive'])
  })
}

/** The JSON schemas in one of Kafka's jars, by file name. */
export function schemaFiles(release: string, artifact = 'kafka-clients'): Map<string, Uint8Array> {
  const folder = RELEASES.some((known) => known === release) ? distribution(release as Release) : clientsOnly(release)
  const jar = readdirSync(folder).find((name) => name === `${artifact}-${release}.jar`)
  if (jar === undefined) throw new Error(`Kafka ${release} has no ${artifact} jar in ${folder}`)
  const files = unzipSync(readFileSync(join(folder, jar)), {
    filter: ({ name }) => /^common\/(message|metadata)\/\w+\.json$/.test(name),
  })
  const paths = Object.keys(files).sort()
  return new Map(paths.map((path) => [path.split('/').at(-1)!, files[path]]))
}
