import { sendInput, sendToChat } from "../tools/send.ts";
import { workspaceOf } from "../tools/workspace.ts";
import { sayAside } from "../turn/saying.ts";
import { notice } from "../turn/turn.ts";
import { command, type Family, refuse } from "./command.ts";

export const send: Family = {
  "": command({
    description: "Send text, an attachment (by id) or a workspace file (by path) to this chat.",
    input: sendInput,
    typedOnly: true,
    async run(gateway, turn, input) {
      const { text, failed } = await sendToChat(input, {
        turn,
        media: gateway.media,
        workspace: workspaceOf(turn.config, turn.agent, turn.address.conversation),
        say: (replies) => sayAside(gateway, turn, replies, true),
      });
      return failed ? refuse("not-sent", text) : notice(text);
    },
  }),
};
