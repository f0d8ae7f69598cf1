import type { SecretStore } from "../config/secret-store.ts";
import type { KeyValues } from "../contract/index.ts";
import type { Services } from "../runtime/services.ts";
import type { Store } from "../store/store.ts";

export function readValue(store: Store, owner: string, key: string): string | undefined {
  return store.get<{ value: string }>("SELECT value FROM channel_values WHERE owner = ? AND key = ?", owner, key)
    ?.value;
}

export function writeValue({ store, clock }: Services, owner: string, key: string, value: string | undefined): void {
  if (value === undefined) store.run("DELETE FROM channel_values WHERE owner = ? AND key = ?", owner, key);
  else store.run("INSERT OR REPLACE INTO channel_values VALUES (?, ?, ?, ?)", owner, key, value, clock.now());
}

export function channelStorage(services: Services, channel: string): KeyValues {
  const owner = `channel/${channel}`;
  return {
    get: async (key) => readValue(services.store, owner, key),
    set: (key, value) => services.store.commit(() => writeValue(services, owner, key, value)),
  };
}

export function channelSecrets({ redactor }: Services, secrets: SecretStore, channel: string): KeyValues {
  return {
    async get(key) {
      const value = await secrets.get(`${channel}/${key}`);
      if (value) redactor.add(value);
      return value;
    },
    async set(key, value) {
      if (value === undefined) return void (await secrets.unset(`${channel}/${key}`));
      redactor.add(value);
      await secrets.set(`${channel}/${key}`, value);
    },
  };
}
