import * as z from "zod";
import { addressedInput, sendInput, sendToChat } from "../tools/send.ts";
import { workspaceOf } from "../tools/workspace.ts";
import { sayAside } from "../turn/saying.ts";
import { notice } from "../turn/turn.ts";
import { command, type Family, refuse } from "./command.ts";

export const send: Family = {
  "": command({
    description: "Send text, an attachment (by id) or a workspace file (by path) to this chat.",
    // The list of commands is the same in every chat, so it leaves out the key that only some can use.
    input: addressedInput.meta({ properties: z.toJSONSchema(sendInput, { io: "input" }).properties }),
    typedOnly: true,
    async run(gateway, turn, input) {
      const { text, failed } = await sendToChat(input, {
        gateway,
        turn,
        media: gateway.media,
        workspace: workspaceOf(turn.config, turn.agent, turn.address.conversation),
        say: (replies) => sayAside(gateway, turn, replies, true),
      });
      return failed ? refuse("not-sent", text) : notice(text);
    },
  }),
};
