// What the roles share: starting a plugin, and moving items in and out of packed batches.

import { write } from "spillway:plugin/log@1.0.0";

import { host, Item, type Plugin, Reject, Setup, type Traits } from "../spillway.ts";

host.writeLog = (level, message) => write(level, message.toWellFormed());

export interface Column {
  data: Uint8Array;
  ends: ArrayLike<number>;
  present: boolean[] | null;
}

export type Kind = "bytes" | "json";

export interface Batch {
  kind: Kind;
  bodies: Column;
  metadata: [string, Column][];
}

export interface Rejection {
  position: number;
  reason: string;
}

export interface Generated {
  items: Batch;
  rejections: Rejection[];
  done: boolean;
}

export interface RawSetup {
  name: string;
  config: string;
  seed: bigint;
  shard: number;
  shards: number;
}

/** The part of the `instance` resource that every role has. */
export function resource<Role>(plugin: Plugin<Role>, inputs?: () => Setup["inputs"]) {
  return class {
    constructor(readonly role: Role) {}

    static create({ name, config, seed, shard, shards }: RawSetup) {
      try {
        return new this(plugin.create(new Setup(name, JSON.parse(config), seed, shard, shards, inputs?.())));
      } catch (error) {
        throw explain(error);
      }
    }

    describe(): Traits {
      return plugin.traits;
    }
  };
}

export function explain(error: unknown): string {
  return (error instanceof Reject ? error.message : String(error)).toWellFormed();
}

/** For a filter. An error's own words may quote the value that was to be redacted. */
export function explainUnquoted(error: unknown): string {
  if (error instanceof Reject) return explain(error);
  write("debug", explain(error));
  const kind = error instanceof Error ? error.name.toWellFormed() : "an exception";
  return `${kind}; \`-l debug\` shows its message, which may quote the item`;
}

export function checked(made: unknown): Item {
  if (made instanceof Item && made.body instanceof Uint8Array) return made;
  throw new Reject("the plugin made something other than an Item with a body of bytes");
}

export const NOTHING = new Uint8Array();

function valuesOf({ data, ends, present }: Column): (Uint8Array | undefined)[] {
  const values = [];
  for (let position = 0, start = 0; position < ends.length; start = ends[position++]) {
    values.push(present && !present[position] ? undefined : data.subarray(start, ends[position]));
  }
  return values;
}

export function columnOf(values: (Uint8Array | undefined)[]): Column {
  let size = 0;
  const ends = values.map((value) => (size += value?.length ?? 0));
  const data = new Uint8Array(size);
  values.forEach((value, position) => value && data.set(value, ends[position] - value.length));
  return { data, ends, present: values.includes(undefined) ? values.map(Boolean) : null };
}

export function unpack({ kind, bodies, metadata }: Batch): Item[] {
  const fields = metadata.map(([name, column]) => ({ name, values: valuesOf(column) }));
  return valuesOf(bodies).map((body, position) => {
    const own: Record<string, Uint8Array | undefined> = {};
    for (const { name, values } of fields) if (values[position]) own[name] = values[position];
    return new Item(body ?? NOTHING, kind === "json", own, !body);
  });
}

export function packBodies(items: Item[]): [Kind, Column] {
  const kind = items.every((item) => item.isJson || item.isTombstone) ? "json" : "bytes";
  return [kind, columnOf(items.map((item) => (item.isTombstone ? undefined : item.body)))];
}

export function packMetadata(items: Item[], inherited: string[] = []): [string, Column][] {
  const names = new Set(inherited);
  for (const item of items) for (const name in item.metadata) names.add(name);
  return [...names].map((name) => [name, columnOf(items.map((item) => item.metadata[name]))]);
}
