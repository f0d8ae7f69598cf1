import { type Adapter, type AdapterContext, type Capabilities, plainDialect } from "../contract/index.ts";
import { messageOf } from "../runtime/errors.ts";

const LEAST: Capabilities = {
  dialect: plainDialect,
  textLimit: { size: 1000, unit: "bytes", countsMarkup: true },
  streaming: "buffered",
};

/** Even the notice of a failure needs the capabilities, so an adapter that throws for them would leave its chats silent. */
export function guardCapabilities(adapter: Adapter, { alert }: Pick<AdapterContext, "alert">): Adapter {
  const declared = adapter.capabilities.bind(adapter);
  adapter.capabilities = (conversation) => {
    try {
      return declared(conversation);
    } catch (error) {
      const cause = `its adapter threw in capabilities(), so answers go as short plain text: ${messageOf(error)}`;
      alert(cause, "Mend the adapter, and check it with `turnpike verify`.");
      return LEAST;
    }
  };
  return adapter;
}
